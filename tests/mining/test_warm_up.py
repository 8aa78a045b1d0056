import subprocess
import sys

PRINTS_KERNELS = """
import sys
from numba.core.dispatcher import Dispatcher
from basketwatch.warm_up import warm_up

warm_up()
for name, module in list(sys.modules.items()):
    for each in vars(module).values() if name.startswith("basketwatch") else ():
        if isinstance(each, Dispatcher) and each.targetoptions.get("nogil"):
            print(each.__name__, len(each.signatures))
"""


def test_a_warm_worker_has_no_kernel_left_to_compile():
    printed = subprocess.check_output([sys.executable, "-c", PRINTS_KERNELS], text=True)
    kernels = [line.split() for line in printed.splitlines()]
    assert len(kernels) > 20
    cold = {name for name, compiled in kernels if compiled == "0"}
    assert cold <= {"new_stack", "with_room"}  # only the search calls these, and holds them
