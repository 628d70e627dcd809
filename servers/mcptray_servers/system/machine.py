"""The hardware and its load."""

import contextlib
import os
import platform
import socket
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import psutil

# How many disks, and how many network interfaces, one reply lists.
PAGE = 50
# CPU use is the difference between two readings this far apart.
SAMPLE_SECONDS = 0.15


@dataclass(frozen=True)
class OperatingSystem:
    name: str
    version: str
    kernel: str
    architecture: str


@dataclass(frozen=True)
class Cpu:
    model: str
    physical_cores: int | None
    logical_cores: int | None
    percent_used: float
    load_average: list[float]


@dataclass(frozen=True)
class Memory:
    total_bytes: int
    available_bytes: int
    percent_used: float
    swap_total_bytes: int
    swap_used_bytes: int


@dataclass(frozen=True)
class Disk:
    mount_point: str
    file_system: str
    total_bytes: int
    free_bytes: int
    percent_used: float


@dataclass(frozen=True)
class Interface:
    name: str
    addresses: list[str]
    bytes_sent: int
    bytes_received: int


@dataclass(frozen=True)
class Battery:
    percent: float
    plugged_in: bool | None
    seconds_left: int | None


@dataclass(frozen=True)
class SystemInfo:
    os: OperatingSystem
    hostname: str
    cpu: Cpu
    memory: Memory
    disks: list[Disk]
    network: list[Interface]
    battery: Battery | None
    boot_time: str
    uptime_seconds: int
    truncated: bool
    note: str


def describe(offset: int = 0) -> SystemInfo:
    disks, network, booted = _disks(), _interfaces(), psutil.boot_time()
    end = offset + PAGE
    truncated = max(len(disks), len(network)) > end
    return SystemInfo(
        os=OperatingSystem(platform.system(), _os_version(), platform.release(), platform.machine()),
        hostname=socket.gethostname(),
        cpu=_cpu(),
        memory=_memory(),
        disks=disks[offset:end],
        network=network[offset:end],
        battery=_battery(),
        boot_time=local_time(booted),
        uptime_seconds=int(time.time() - booted),
        truncated=truncated,
        note=f"For more disks or interfaces, call get_system_info with offset={end}." if truncated else "",
    )


def local_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).astimezone().isoformat(timespec="seconds")


def _os_version() -> str:
    if mac_version := platform.mac_ver()[0]:
        return f"macOS {mac_version}"
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.platform()


def _cpu() -> Cpu:
    return Cpu(
        model=_cpu_model(),
        physical_cores=psutil.cpu_count(logical=False),
        logical_cores=psutil.cpu_count(),
        percent_used=psutil.cpu_percent(SAMPLE_SECONDS),
        # Windows has no load average, and psutil's stand-in is zero at first.
        load_average=[] if sys.platform == "win32" else [round(load, 2) for load in psutil.getloadavg()],
    )


def _cpu_model() -> str:
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _memory() -> Memory:
    memory = psutil.virtual_memory()
    try:
        swap_total, swap_used = psutil.swap_memory()[:2]
    except (OSError, RuntimeError):  # Windows, with its performance counters switched off.
        swap_total = swap_used = 0
    return Memory(memory.total, memory.available, memory.percent, swap_total, swap_used)


def _disks() -> list[Disk]:
    # Snap packages are mounted as full read-only disks, and containers mount single files.
    mounts = {
        part.mountpoint: part.fstype
        for part in psutil.disk_partitions()
        if part.fstype != "squashfs" and os.path.isdir(part.mountpoint)
    }
    # In a container the root is not a physical partition.
    mounts.setdefault(os.path.abspath(os.sep), "")
    disks = []
    for mount_point, file_system in sorted(mounts.items()):
        with contextlib.suppress(OSError):  # An empty card reader, or a disk that is not ours.
            usage = psutil.disk_usage(mount_point)
            disks.append(Disk(mount_point, file_system, usage.total, usage.free, usage.percent))
    return disks


def _interfaces() -> list[Interface]:
    traffic = psutil.net_io_counters(pernic=True)
    interfaces = []
    for name, links in psutil.net_if_addrs().items():
        if addresses := [link.address for link in links if link.family in (socket.AF_INET, socket.AF_INET6)]:
            sent, received = traffic[name][:2] if name in traffic else (0, 0)
            interfaces.append(Interface(name, addresses, sent, received))
    return interfaces


def _battery() -> Battery | None:
    try:
        battery = psutil.sensors_battery()
    except OSError:  # Linux without a power supply class.
        return None
    if battery is None:
        return None
    return Battery(round(battery.percent, 1), battery.power_plugged, battery.secsleft if battery.secsleft > 0 else None)
