#include <torch/csrc/utils/pybind.h>

static void run(const at::Tensor &values, const at::Tensor &negated)
{
    negated.copy_(values.neg());
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module)
{
    module.def("run", &run);
}
