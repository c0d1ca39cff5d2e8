def write(message, hosts, timeout):
    return encode(message)


def encode(message):
    return message.encode()
