"""The emulated machines."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools.debian import BACKPORTS, RELEASE, Archive
from tools.guest_list import SOURCE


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
    kernel_options: str = ""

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


# Isolating the kernel's page tables would empty the emulator's TLB at each system call.
ARM64 = Architecture("aarch64", "arm64", "lib/ld-linux-aarch64.so.1", "linux-image-cloud-arm64",
                     "ttyAMA0", "qemu-system-aarch64", "qemu-system-arm",
                     kernel_options="mitigations=off kpti=0")
# On a busy host, x86 would panic at boot for want of a timer interrupt.
X86_64 = Architecture("x86_64", "amd64", "lib64/ld-linux-x86-64.so.2", "linux-image-cloud-amd64",
                      "ttyS0", "qemu-system-x86_64", "qemu-system-x86", kernel_options="no_timer_check")
# No watchpoint fires in the release's QEMU.
PPC64LE = Architecture("powerpc64le", "ppc64el", "lib64/ld64.so.2", "linux-image-powerpc64le",
                       "hvc0", "qemu-system-ppc64", "qemu-system-ppc", BACKPORTS, "guest-ppc64le")


@dataclass(frozen=True)
class Machine:
    name: str
    architecture: Architecture
    options: str
    device_tree: str = ""  # a file in tests/guests, with changes to QEMU's own tree

    def _hardware(self) -> list[str]:
        common = "-m 2G -nic none -display none -monitor none"
        return [*self.architecture.emulator_command(), *f"{self.options} {common}".split()]

    def _write_device_tree(self, path: Path) -> Path:
        subprocess.run([*self._hardware(), "-M", f"dumpdtb={path}"], stdin=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, check=True)
        source = subprocess.check_output(["dtc", "-q", "-I", "dtb", "-O", "dts", path])
        source += (SOURCE / "tests/guests" / self.device_tree).read_bytes()
        subprocess.run(["dtc", "-q", "-I", "dts", "-O", "dtb", "-o", path], input=source, check=True)
        return path

    def command(self, initramfs: Path) -> list[str]:
        tree = initramfs.with_suffix(".dtb")
        kernel_options = self.architecture.kernel_options
        return [
            *self._hardware(),
            *("-serial", "stdio", "-no-reboot"),
            *(("-dtb", str(self._write_device_tree(tree))) if self.device_tree else ()),
            *("-kernel", str(self.architecture.kernel()), "-initrd", str(initramfs)),
            *("-append", f"console={self.architecture.console} quiet panic=-1 {kernel_options}"),
        ]


# With icount the PMU counts instructions exactly, and each takes 2^shift ns. libpfm4 knows the
# Cortex-A57.
COUNTING = "-M virt -cpu cortex-a57 -icount sleep=off"
# Enough of a Zen for the amd_df PMU's events to open. Counting one crashes the guest, for want of
# rdpmc.
UNCORE = "family=23,+topoext,+perfctr-nb,x-force-features=on"

# The longest come first, so that the cores finish together.
MACHINES = {
    machine.name: machine
    for machine in (
        Machine("arm64-slow", ARM64, f"{COUNTING},shift=6"),
        Machine("arm64-long", ARM64, f"{COUNTING},shift=2"),
        Machine("arm64", ARM64, f"{COUNTING},shift=0"),
        # With a thread for each CPU, QEMU can hang the kernel while that patches its own code.
        Machine("x86-64", X86_64, "-M q35 -accel tcg,thread=single -cpu max -smp 2 -vga none"),
        Machine("ppc64le", PPC64LE, "-M pseries,x-vof=on -cpu power10 -vga none"),
        Machine("arm64-smp", ARM64, f"{COUNTING},shift=0 -smp 2"),
        Machine("arm64-hybrid", ARM64, f"{COUNTING},shift=0 -smp 2", "two-core-types.dtsi"),
        Machine("x86-64-bare", X86_64, f"-M q35 -accel tcg -cpu max,-hypervisor,{UNCORE} -vga none"),
    )
}
