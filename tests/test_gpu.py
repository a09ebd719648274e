"""Real CUDA, under PyTorch, JAX, CuPy and Triton. UNSKIP_TEST_GPU_PYTHON names an interpreter that has them."""

import os

import pytest

pytestmark = pytest.mark.skipif("UNSKIP_TEST_GPU_PYTHON" not in os.environ, reason="needs a GPU")


@pytest.fixture
def gpu(project):
    project.python = os.environ["UNSKIP_TEST_GPU_PYTHON"]
    project.env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return project


@pytest.mark.parametrize("on_import", ["pass", "torch.cuda.is_available()", "torch.ones(1).cuda()"])
def test_a_spoiled_context_fails_only_its_own_test(gpu, on_import):
    gpu.tests(
        f"""
        import torch

        {on_import}

        @pytest.mark.skip(reason="indexes")
        def test_index():
            assert torch.ones(2, device="cuda")[torch.tensor([9], device="cuda")].item() == 1

        @pytest.mark.skip(reason="multiplies")
        def test_product():
            assert (torch.ones(4, 4, device="cuda") @ torch.ones(4, 4, device="cuda")).sum().item() == 64

        @pytest.mark.skip(reason="differentiates")
        def test_gradient():
            x = torch.ones(3, device="cuda", requires_grad=True)
            (x * 2).sum().backward()
            assert x.grad.tolist() == [2, 2, 2]
        """
    )
    skips = gpu.run("--confirm", "file", "--workers", "1")
    assert [skip["verdict"] for skip in skips.values()] == ["needed", "stale", "stale"]
    assert "CUDA error" in skips["indexes"]["why"]


def test_kernels_are_compiled_and_cached_in_the_sandbox(gpu):
    gpu.tests(
        """
        import triton
        import triton.language as tl

        @triton.jit
        def double(x, size: tl.constexpr):
            tl.store(x + tl.arange(0, size), tl.load(x + tl.arange(0, size)) * 2)

        @pytest.mark.skip(reason="first")
        def test_triton():
            import torch
            double[(1,)](x := torch.ones(8, device="cuda"), 8)
            assert x.sum().item() == 16

        @pytest.mark.skip(reason="second")
        def test_cupy():
            import cupy
            assert cupy.ElementwiseKernel("T x", "T y", "y = x + 1")(cupy.zeros(3)).sum().item() == 3

        @pytest.mark.skip(reason="third")
        def test_jax():
            import jax
            assert jax.default_backend() == "gpu" and jax.jit(lambda x: x + 1)(1) == 2
        """
    ).commit()
    skips = gpu.run("--confirm", "file")
    assert [skip["verdict"] for skip in skips.values()] == ["stale"] * 3, [skip["why"] for skip in skips.values()]
    assert gpu.git("status", "--porcelain") == b""


def test_a_job_with_the_device_and_one_without(gpu):
    gpu.write("unskip.toml", '[jobs.gpu]\n[jobs.cpu]\nenv = { CUDA_VISIBLE_DEVICES = "" }\n').tests(
        """
        import torch

        @pytest.mark.skipif(torch.cuda.is_available(), reason="wrong sum on CUDA")
        def test_sum():
            assert torch.ones(3, device="cuda" if torch.cuda.is_available() else "cpu").sum().item() == 3

        @pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
        def test_stream():
            assert torch.cuda.current_stream() is not None

        @pytest.mark.skipif(torch.cuda.is_available(), reason="no integer product on CUDA")
        def test_integers():
            x = torch.ones(2, 2, dtype=torch.int64, device="cuda" if torch.cuda.is_available() else "cpu")
            assert (x @ x).sum().item() == 8
        """
    )
    assert list(gpu.verdicts("--confirm", "file").values()) == ["stale", "held", "needed"]
