"""Integrals over a region: whether each converges, and whether the cubature's total can be believed."""

from contextlib import suppress
from functools import reduce

import numpy as np
import sympy as sp

from vsderive.risk.quadrature.adaptive import TOLERANCE, Boxes, Job
from vsderive.risk.quadrature.ends import End
from vsderive.risk.quadrature.estimate import Estimate, NoIntegral, diverges
from vsderive.risk.quadrature.features import Peaks
from vsderive.risk.quadrature.poles import require_no_inner_pole
from vsderive.risk.quadrature.program import Names
from vsderive.risk.quadrature.region import Region
from vsderive.risk.quadrature.rule import NotFinite

_TAIL = 1e-6  # the share of an integral that the last stretch of an infinite axis may hold
_LOOSEST = 0.05  # relative bound


def integrate(
    integrands: dict[str, sp.Expr],
    region: Region,
    peaks: Peaks | None = None,
    names: Names | None = None,
    tolerance: float | None = None,
) -> list[Estimate]:
    """The integrals over the region. Each key says what its integrand is, for the message if it has no integral.

    `peaks` watches the formulas from which the integrands were made; by default, the integrands.
    """
    peaks = peaks or Peaks(list(integrands.values()), region)
    require_no_inner_pole(integrands, peaks.bases, region, names or {})
    try:
        return _integrate(integrands, region, peaks, names or {}, tolerance, _TAIL)
    except NoIntegral:
        # Far out, exp(-x**2) / exp(-(x - 1)**2) rounds to 1. An integrand that has long since died there converges.
        if nearer := peaks.reach():
            with suppress(NoIntegral):
                return _integrate(integrands, nearer, peaks, names or {}, tolerance, 1e-30)
        raise


def _integrate(
    integrands: dict[str, sp.Expr], region: Region, peaks: Peaks, names: Names, tolerance: float | None, tail: float
) -> list[Estimate]:
    job, labels = Job(list(integrands.values()), region, peaks, names), list(integrands)
    tolerance = tolerance or TOLERANCE[region.dim]
    beyond = []  # for each end that floats do not reach, the integrals out there
    try:
        boxes = job.refine(tolerance)
        rounding, singular = job.audit(boxes)
        for axis, upper in singular:
            [line, *_] = _convergent_lines(integrands, region, names, axis, upper)
            if region.dim == 1 and line.has_pole() and job.is_plain_near(upper):
                beyond.append(_bounded(line, labels))
                job.region = job.region.short_of(upper, line.start)
        if beyond:
            boxes = job.refine(tolerance)
            rounding, _ = job.audit(boxes)
        tails = job.tails(boxes)
    except NotFinite as fault:
        place = region.place(fault.u)
        cause = "is not a real number" if np.isnan(fault.value) else "diverges, or passes the range of floats,"
        raise NoIntegral(f"{labels[fault.component]} {cause} {'as' if '→' in place else 'near'} {place}") from None

    totals = boxes.size.sum(axis=1)
    for axis, upper in region.ends(unbounded=True):
        sizes = tails.get((axis, upper), 0) * (totals > rounding.sum(axis=1))
        if region.dim == 1 or (sizes > 1e-30 * totals).any():
            [line, *_] = _convergent_lines(integrands, region, names, axis, upper)
            heavy = region.dim == 1 and (sizes > 1e-14 * totals).any()
            if heavy and line.agrees_with(job.integrand(line.start[:, None])[:, 0]):
                beyond.append(_bounded(line, labels))
                continue
        for k in np.flatnonzero(sizes > tail * totals):
            raise diverges(labels[k], region.end(axis, upper))
        beyond.append([Estimate(0.0, 10 * float(size)) for size in sizes])
    rests = [reduce(Estimate.plus, (end[k] for end in beyond), Estimate(0.0)) for k in range(len(labels))]
    return [_conclude(label, k, boxes, rounding[k], rests[k], region) for k, label in enumerate(labels)]


def _convergent_lines(
    integrands: dict[str, sp.Expr], region: Region, names: Names, axis: int, upper: bool
) -> list[End]:
    lines = End.lines(list(integrands.values()), region, names, axis, upper, region.approaches(axis, upper)[0])
    for line in lines:
        line.require_convergence(list(integrands))
    return lines


def _bounded(line: End, labels: list[str]) -> list[Estimate]:
    found = line.integrals()
    for label, each in zip(labels, found, strict=True):
        if not np.isfinite(each.error):
            raise diverges(label, line.program.region.end(line.axis, line.upper))
    return found


def _conclude(label: str, k: int, boxes: Boxes, rounding: np.ndarray, beyond: Estimate, region: Region) -> Estimate:
    size, errors, width = boxes.size[k], boxes.error[k], boxes.high - boxes.low
    total, error = size.sum(), errors.sum() + rounding.sum() + 1e-13 * size.sum() + beyond.error
    if (size <= rounding + 1e-30 * total).all() and np.isfinite(error):  # zero, up to rounding
        return Estimate(0.0, float(error + total))

    worst = (errors + rounding).argmax()
    place = region.place((boxes.low[:, worst] + boxes.high[:, worst]) / 2)
    axis = (width[:, worst] / region.unit).argmin()
    if width[axis, worst] < 1e-7 * region.unit[axis] and np.isfinite(error):
        # Around an integrable pole, each ring holds much less than the next one out.
        rings = width[axis] / width[axis, worst]
        core, ring = size[rings < 1e2].sum(), size[(rings >= 1e2) & (rings < 1e6)].sum()
        if errors[worst] > 1e-3 * core:
            if core > 0.45 * ring and errors[worst] > 1e-13 * total:
                raise diverges(label, place)
            error += core
    if not error <= _LOOSEST * (total + abs(beyond.value)):
        raise NoIntegral(f"{label} does not settle near {place}: it diverges there, or is too rough to be bounded")
    return Estimate(float(boxes.value[k].sum()) + beyond.value, float(error))
