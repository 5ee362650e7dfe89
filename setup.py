"""Installs the repository root as the one package `mobilenets`."""

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

CHECKOUT_ONLY_MODULES = {"run", "setup"}


class BuildPackage(build_py):
    def find_package_modules(self, package: str, package_dir: str) -> list[tuple[str, str, str]]:
        modules = super().find_package_modules(package, package_dir)
        return [module for module in modules if package != "mobilenets" or module[1] not in CHECKOUT_ONLY_MODULES]


setup(
    package_dir={"mobilenets": "."},
    packages=["mobilenets", *(f"mobilenets.{name}" for name in find_packages(exclude=["tests*", "benchmarks*"]))],
    package_data={
        "mobilenets": ["py.typed"],
        "mobilenets.engine": ["report.html.jinja"],
        "mobilenets.tasks.detection": ["pretrained.pt"],
        "mobilenets.tasks.geolocation": ["coastlines.json"],
    },
    cmdclass={"build_py": BuildPackage},
)
