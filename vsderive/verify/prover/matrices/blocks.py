"""Equations between matrices of blocks."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from vsderive.verify.prover.core import Ask, Goal, NoProof, Proof, by_subgoals

_DETAIL = "The blocks multiply as entries do."


def by_blocks(goal: Goal, ask: Ask) -> Proof | None:
    if not sp.Tuple(goal.lhs, goal.rhs).has(sp.BlockMatrix):
        return None
    lhs, rhs = goal.lhs, goal.rhs
    for inverse, other in ((lhs, rhs), (rhs, lhs)):
        if isinstance(inverse, sp.Inverse) and inverse.has(sp.BlockMatrix):
            lhs, rhs = inverse.arg * other, sp.Identity(other.rows)
    lhs, rhs = (_multiplied_out(side, goal) for side in (lhs, rhs))
    grid = next((side for side in (lhs, rhs) if isinstance(side, sp.BlockMatrix)), None)
    pairs = [(lhs, rhs)] if grid is None else zip(_cut_like(lhs, grid), _cut_like(rhs, grid), strict=True)
    goals = [replace(goal, lhs=left, rhs=right) for left, right in pairs]
    if any(sp.Tuple(each.lhs, each.rhs).has(sp.BlockMatrix) for each in goals):
        return None
    return by_subgoals(ask, goals, "blocks", _DETAIL)


def _multiplied_out(e: sp.Expr, goal: Goal) -> sp.Expr:
    if any(power.has(sp.BlockMatrix) and not power.exp.is_positive for power in e.atoms(sp.MatPow)):
        raise NoProof  # sympy would invert it by a block that need have no inverse
    if e.is_Matrix:
        return sp.block_collapse(e)
    if not e.has(sp.BlockMatrix):
        return e
    if not isinstance(e, sp.Trace | sp.Determinant):
        return e.func(*(_multiplied_out(part, goal) for part in e.args))
    grid = sp.block_collapse(e.arg)
    if not isinstance(grid, sp.BlockMatrix):
        return e.func(grid)
    if grid.rowblocksizes != grid.colblocksizes:
        raise NoProof
    if isinstance(e, sp.Trace):
        return sp.Add(*(sp.Trace(grid.blocks[k, k]) for k in range(grid.blockshape[0])))
    return _determinant(grid, goal)


def _determinant(grid: sp.BlockMatrix, goal: Goal) -> sp.Expr:
    """By Schur's complement, about a block that is declared invertible or that the claim inverts."""
    if grid.blockshape != (2, 2):
        raise NoProof
    a, b, c, d = grid.blocks
    if b.is_ZeroMatrix or c.is_ZeroMatrix:
        return sp.Determinant(a) * sp.Determinant(d)
    inverted = {inverse.arg for inverse in sp.Tuple(goal.lhs, goal.rhs).atoms(sp.Inverse)}
    for pivot, right, below, other in sorted([(a, b, c, d), (d, c, b, a)], key=lambda each: each[0] not in inverted):
        is_declared = pivot.is_Symbol and goal.context.kind_of(pivot) in ("invertible", "positive definite")
        if pivot in inverted or pivot.is_Identity or is_declared:
            return sp.Determinant(pivot) * sp.Determinant(other - below * pivot**-1 * right)
    raise NoProof


def _cut_like(e: sp.Expr, grid: sp.BlockMatrix) -> list[sp.Expr]:
    heights, widths = grid.rowblocksizes, grid.colblocksizes
    if isinstance(e, sp.BlockMatrix) and (e.rowblocksizes, e.colblocksizes) == (heights, widths):
        return list(e.blocks)
    if not (e.is_ZeroMatrix or (e.is_Identity and heights == widths)):
        raise NoProof
    return [
        sp.Identity(height) if e.is_Identity and row == column else sp.ZeroMatrix(height, width)
        for row, height in enumerate(heights)
        for column, width in enumerate(widths)
    ]
