"""What is known about a host from its name alone."""

import ipaddress


def is_this_computer(host: str) -> bool:
    name = host.strip().strip("[]").lower()
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost"
    return address.is_loopback or address.is_unspecified
