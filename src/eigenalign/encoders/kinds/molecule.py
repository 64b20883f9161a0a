"""A column of SMILES: Morgan counts and descriptors, from RDKit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from eigenalign.core.arrays import Array, available_threads
from eigenalign.encoders.cells import Cells
from eigenalign.encoders.encoder import Part
from eigenalign.encoders.featuriser import Featurised, Featuriser, each_distinct, refuse_rows
from eigenalign.errors import InputError
from eigenalign.extras import require
from eigenalign.notices import Notice

BITS, _RADIUS = 2048, 2
_CLIP = 4  # standard deviations
_FAR = 30  # a last input puts an empty cell so far from every molecule
_LEFT_OUT = (
    "qed",
    "Ipc",
)  # a quarter of the time for a blend of the others; and one that overflows
_FEW_MOLECULES = 200  # fewer are done before a second process has started
_ATOM = r"\[[^\s\]]+\]|Br|Cl|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\().%\d])*")
_STRUCTURE = re.compile(r"[(=#\[]|c\dc|CCC")


@dataclass(frozen=True)
class Molecule(Featuriser, kind="smiles"):
    descriptors: list[str]
    """RDKit's names of those that vary over the training rows."""
    centres: list[float]
    spreads: list[float]
    rdkit: str
    """The version that measured them."""

    treatment = "Morgan counts of radius 2, and standardised descriptors"

    @classmethod
    def resembles(cls, texts: Sequence[str], name: str, folder: Path) -> bool:
        """By the grammar alone, so that RDKit need not be there. Codes such as "C12" fit it too."""
        fitting = [text for text in set(texts) if _SMILES.fullmatch(text)]
        if "smiles" in name.lower():
            return len(fitting) > len(set(texts)) / 2
        structured = sum(bool(_STRUCTURE.search(text)) for text in fitting)
        return len(fitting) >= max(5, 0.8 * len(set(texts))) and structured >= len(fitting) / 4

    @classmethod
    def featurise(cls, cells: Cells, name: str) -> Featurised:
        require("molecules", f"Reading the molecules in {name!r}")
        from rdkit.Chem import Descriptors

        names = [one for one, _ in Descriptors.descList if one not in _LEFT_OUT]
        values, notices = _measured(cells, name, names)
        measured = np.ma.masked_invalid(values[values[:, :BITS].any(axis=1), BITS:])
        centres, spreads = measured.mean(axis=0).filled(0), measured.std(axis=0).filled(0)
        kept = np.flatnonzero(spreads > 1e-9 * np.abs(centres))
        chosen = [names[place] for place in kept]
        encoder = cls(
            name, chosen, centres[kept].tolist(), spreads[kept].tolist(), version("rdkit")
        )
        values = np.hstack([values[:, :BITS], values[:, BITS + kept]])
        return Featurised(encoder, encoder._standardised(values), notices)

    def read(self, cells: Cells, name: str) -> tuple[Array, list[Notice]]:
        require("molecules", f"Reading the molecules in {name!r}")
        values, notices = _measured(cells, name, self.descriptors)
        if (present := version("rdkit")) != self.rdkit:
            message = (
                f"The model was fitted with RDKit {self.rdkit}, and this is {present}. If a "
                "descriptor has changed between them, so have the predictions."
            )
            notices.append(Notice(code="other_version", message=message))
        return self._standardised(values), notices

    @property
    def parts(self) -> list[Part]:
        return [
            Part("fingerprint", BITS, "counts"),
            Part("descriptors", len(self.descriptors) + 1, "scaled"),
        ]

    def _standardised(self, values: Array) -> Array:
        """A descriptor that RDKit cannot give, or that of an empty cell, counts as the mean."""
        scores, empty = (
            (values[:, BITS:] - self.centres) / self.spreads,
            ~values[:, :BITS].any(axis=1),
        )
        known = np.isfinite(scores) & ~empty[:, None]
        values[:, BITS:] = np.where(known, scores, 0).clip(-_CLIP, _CLIP)
        return np.column_stack([values, _FAR * empty])


def canonical(cells: Cells, name: str) -> list[str]:
    """One spelling for each molecule, and "" for an empty cell. An unreadable one is refused."""
    require("molecules", f"Reading the molecules in {name!r}")
    from rdkit import Chem, rdBase

    texts = cells.texts(name).tolist()
    strict = Chem.SmilesParserParams()
    strict.parseName = False  # or whatever follows a space would be dropped
    with rdBase.BlockLogs():
        parsed = ((text, Chem.MolFromSmiles(text, strict)) for text in set(texts) if text.isascii())
        spelled = {text: Chem.MolToSmiles(one) for text, one in parsed if one is not None}
    faulty = np.array([text not in spelled for text in texts])
    refuse_rows(cells, name, faulty, "is no SMILES that RDKit can read", "Correct or remove it.")
    return [spelled[text] for text in texts]


def scaffolds(cells: Cells, name: str) -> list[str]:
    """Each molecule's rings and the chains between them, after Bemis and Murcko.

    A molecule without rings has none. It gets the shape of its skeleton, whatever the atoms and
    bonds, so that propanol and chloropropane are held out together.
    """
    smiles = canonical(cells, name)
    from rdkit import Chem
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    def skeleton(molecule: Any) -> str:
        plain = Chem.RWMol()
        for _ in molecule.GetAtoms():
            plain.AddAtom(Chem.Atom(0))
        for bond in molecule.GetBonds():
            plain.AddBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), Chem.BondType.SINGLE)
        return str(Chem.MolToSmiles(plain))

    parsed = ((text, Chem.MolFromSmiles(text)) for text in set(smiles))
    found = {text: MurckoScaffoldSmiles(mol=one) or skeleton(one) for text, one in parsed}
    return [found[text] for text in smiles]


def _measured(cells: Cells, name: str, descriptors: list[str]) -> tuple[Array, list[Notice]]:
    cells = cells.with_texts(name, canonical(cells, name))
    measure, width = partial(_in_parallel, descriptors=descriptors), BITS + len(descriptors)
    return each_distinct(cells, name, measure, width, doing="measuring the molecules", batch=1000)


def _in_parallel(smiles: list[str], descriptors: list[str]) -> Array:
    from joblib import Parallel, delayed

    count = min(available_threads(), 1 + len(smiles) // _FEW_MOLECULES)
    shares = (delayed(_measure)(share, descriptors) for share in np.array_split(smiles, count))
    return np.vstack(Parallel(count)(shares))


def _measure(smiles: Sequence[str], descriptors: list[str]) -> Array:
    from rdkit import Chem, rdBase
    from rdkit.Chem import Descriptors, rdFingerprintGenerator

    known = dict(Descriptors.descList)
    if absent := [name for name in descriptors if name not in known]:
        raise InputError(f"This RDKit lacks the model's descriptor {absent[0]}. Upgrade it.")
    morgan = rdFingerprintGenerator.GetMorganGenerator(_RADIUS, fpSize=BITS, includeChirality=True)
    values = np.empty((len(smiles), BITS + len(descriptors)))
    with rdBase.BlockLogs():
        for row, text in zip(values, smiles, strict=True):
            molecule = Chem.MolFromSmiles(str(text))
            row[:BITS] = morgan.GetCountFingerprintAsNumPy(molecule)
            row[BITS:] = [_or_nan(known[name], molecule) for name in descriptors]
    return values


def _or_nan(descriptor: Any, molecule: Any) -> float:
    try:
        return float(descriptor(molecule))
    except (ArithmeticError, RuntimeError, ValueError):  # some are undefined for metals or H2
        return np.nan
