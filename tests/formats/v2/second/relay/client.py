from .wire import write

TIMEOUT = 5.0


def send(message, hosts=None):
    return write(message, hosts, TIMEOUT)
