#!/usr/bin/env python3
"""Writes the parity cases that README.md describes. Needs torch, torchaudio, scipy and safetensors."""

import argparse
import importlib
import zlib
from pathlib import Path

import torch

from family import Family

HERE = Path(__file__).parent


def main() -> None:
    names = sorted(path.stem for path in (HERE / "families").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"among {', '.join(names)}; by default all")
    parser.add_argument("--out", type=Path, default=HERE / "cases", help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0, help="draw other values")
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(names):
        parser.error(f"no family is named {', '.join(unknown)}")

    torch.set_num_threads(1)
    for name in arguments.families or names:
        # Each family is seeded alone, so that a new case changes no other family's files.
        torch.manual_seed(zlib.crc32(name.encode()) + arguments.seed)
        family = Family(name)
        importlib.import_module(f"families.{name}").add_cases(family)
        family.save(arguments.out)
        print(f"{name}: {len(family.cases)} cases from PyTorch {torch.__version__}")


if __name__ == "__main__":
    main()
