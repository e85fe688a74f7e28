"""Usage: finish_bundle.py HOME LIBRARY...

Adds the libraries' licences to a bundle's product, seals its manifest, and prints what it needs.
"""

import sys
from pathlib import Path

from licences import copy_licences
from write_manifest import oldest_glibc, seal


def main() -> None:
    home, *libraries = map(Path, sys.argv[1:])
    copy_licences(home, libraries)
    manifest = seal(home)
    host = manifest["host"]
    probes = [image for image in manifest["images"] if image["name"] == "probe"]
    gpus = [f"{each['architecture']} with CUDA {each['minimum_driver']}" for each in probes]
    with_tests = oldest_glibc(list(filter(Path.is_file, home.parent.rglob("*"))))
    print(
        f"runs on {host['architecture']} from glibc {host['oldest_glibc']} "
        f"(its tests from {with_tests}), and GPUs from {' or '.join(gpus)}"
    )


if __name__ == "__main__":
    main()
