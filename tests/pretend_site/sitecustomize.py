from tests.pretend_machine import install

install()
