"""The emulated machines."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools.debian import BACKPORTS, RELEASE, Archive


@dataclass(frozen=True)
class Architecture:
    processor: str
    debian_name: str
    loader: str
    kernel_package: str
    console: str
    emulator: str
    emulator_package: str
    suite: str = RELEASE  # of the kernel and the emulator
    host_packages: str = "guests"  # a list in scripts/packages

    @property
    def triple(self) -> str:
        return f"{self.processor}-linux-gnu"

    @property
    def is_native(self) -> bool:
        return self.processor == platform.machine()

    @property
    def archive(self) -> Archive:
        return Archive(self.debian_name)

    def kernel(self) -> Path:
        return Archive(self.debian_name, self.suite).kernel(self.kernel_package)

    def emulator_command(self) -> list[str]:
        if self.suite == RELEASE:
            return [self.emulator]
        # A newer QEMU runs unpacked, on its own libraries, and leaves the system's in place.
        host = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
        root = Archive(host, self.suite).unpack([self.emulator_package], dependencies=True)
        libraries = ":".join(map(str, root.glob("**/lib/*-linux-gnu")))
        loader = next(root.glob("lib/*-linux-gnu/ld-linux*"))
        return [str(loader), "--library-path", libraries, f"{root}/usr/bin/{self.emulator}",
                "-L", f"{root}/usr/share/qemu"]


ARM64 = Architecture("aarch64", "arm64", "lib/ld-linux-aarch64.so.1", "linux-image-cloud-arm64",
                     "ttyAMA0", "qemu-system-aarch64", "qemu-system-arm")
X86_64 = Architecture("x86_64", "amd64", "lib64/ld-linux-x86-64.so.2", "linux-image-cloud-amd64",
                      "ttyS0", "qemu-system-x86_64", "qemu-system-x86")
# No watchpoint fires in the release's QEMU.
PPC64LE = Architecture("powerpc64le", "ppc64el", "lib64/ld64.so.2", "linux-image-powerpc64le",
                       "hvc0", "qemu-system-ppc64", "qemu-system-ppc", BACKPORTS, "guest-ppc64le")


@dataclass(frozen=True)
class Machine:
    name: str
    architecture: Architecture
    options: str

    def command(self, initramfs: Path) -> list[str]:
        return [
            *self.architecture.emulator_command(),
            *self.options.split(),
            *"-m 2G -nic none -display none -monitor none -serial stdio -no-reboot".split(),
            *("-kernel", str(self.architecture.kernel()), "-initrd", str(initramfs)),
            # On a busy host, x86 would panic at boot for want of a timer interrupt.
            *("-append", f"console={self.architecture.console} quiet panic=-1 no_timer_check"),
        ]


# With icount the PMU counts instructions exactly. libpfm4 knows the Cortex-A57.
COUNTING = "-M virt -cpu cortex-a57 -icount shift=0,sleep=off"

MACHINES = {
    machine.name: machine
    for machine in (
        Machine("arm64", ARM64, COUNTING),
        Machine("arm64-smp", ARM64, f"{COUNTING} -smp 2"),
        # With a thread for each CPU, QEMU can hang the kernel while that patches its own code.
        Machine("x86-64", X86_64, "-M q35 -accel tcg,thread=single -cpu max -smp 2 -vga none"),
        Machine("x86-64-bare", X86_64, "-M q35 -accel tcg -cpu max,-hypervisor -vga none"),
        Machine("ppc64le", PPC64LE, "-M pseries,x-vof=on -cpu power10 -vga none"),
    )
}
