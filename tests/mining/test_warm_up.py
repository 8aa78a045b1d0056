import subprocess
import sys

PRINTS_COLD_KERNELS = """
import sys
from numba.core.dispatcher import Dispatcher
from basketwatch.warm_up import warm_up

warm_up()
for name, module in list(sys.modules.items()):
    for each in vars(module).values() if name.startswith("basketwatch") else ():
        if isinstance(each, Dispatcher) and each.targetoptions.get("nogil") and not each.signatures:
            print(each.__name__)
"""


def test_a_warm_worker_has_no_kernel_left_to_compile():
    cold = subprocess.check_output([sys.executable, "-c", PRINTS_COLD_KERNELS], text=True).split()
    assert set(cold) <= {"new_stack", "with_room"}  # only the search calls these, and holds them
