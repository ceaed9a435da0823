"""What scripts/conda_forge does where there is no conda, by conda's own library, rattler."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, words: list[str]) -> None:
    platform = rattler.Subdir(os.environ.get("CONDA_SUBDIR") or str(rattler.Subdir.current()))
    wanted = [word for word in words if word != "--no-deps"]
    packages = await rattler.solve(
        ["conda-forge"],
        wanted,
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
        add_pip_as_python_dependency=True,
    )
    if "--no-deps" in words:
        specs = [rattler.MatchSpec(word) for word in wanted]
        packages = [package for package in packages if any(s.matches(package) for s in specs)]
    await rattler.install(packages, folder, platform=platform, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
