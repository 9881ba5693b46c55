import weakref

import numpy as np

from ir_lm.jit import ArrayBundle


def test_the_addresses_alone_keep_the_arrays_alive():
    array = np.arange(9)
    alive, addresses = weakref.ref(array), ArrayBundle([array]).addresses
    del array
    assert addresses.tolist() == [alive().ctypes.data, 9]
    del addresses
    assert alive() is None
