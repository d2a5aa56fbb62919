"""Each kind of question, read into claims and decided in this process."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy as sp

from vsderive.errors import InputError, suggestion
from vsderive.language import Claim, FormulaError, Scope, Term, lift, read_chain, read_claim, read_value
from vsderive.language.declarations import Variable
from vsderive.language.latex.layout import opening_sign
from vsderive.language.names import may_be_a_label, subscripts
from vsderive.language.probability import cannot_vary
from vsderive.language.requirements import requirements
from vsderive.language.terms import TERMS, ZERO, compared, variable
from vsderive.verify.clock import Clock
from vsderive.verify.printed import decide_printed
from vsderive.verify.proof import Proof
from vsderive.verify.questions import Minimum, Question, Relation, Steps, wall_limit
from vsderive.verify.result import Result, worst
from vsderive.verify.verdicts import Report, decide_claim

_RELATION = r"([=<>~]=?|->[pd]?|[≤≥≈]|\\([lg]e(q|qslant)?|approx)\b)"
_LOOSE_LINE = 'But the lines may join in another way. Start each new side with "=", and keep a side on one line.'


def decide(question: Question, time_limit: float, report: Report = lambda result: None) -> Result:
    """The answer. Here the time limit is only cooperative; `decide_all` enforces it."""
    clock, start = Clock(time_limit, time.monotonic() + wall_limit(question, time_limit)), time.monotonic()
    if isinstance(question, Relation):
        result = _relation(question, clock, report)
    elif isinstance(question, Steps):
        result = _steps(question, clock, report)
    elif isinstance(question, Minimum):
        result = _minimum(question, clock, report)
    else:
        result = decide_printed(question, clock)
    return replace(result, seconds=time.monotonic() - start)


def _relation(question: Relation, clock: Clock, report: Report) -> Result:
    claim = read_claim(question.text, question.scope, question.latex)
    if claim.relation != "==" or claim.right.has("remainder") or not claim.left.has("remainder"):
        return decide_claim(claim, clock, report, question.brief)
    # Outside a chain, "a + O(g) == b" may well be meant the other way round.
    first, *others = (replace(each, left=each.right, right=each.left) for each in (claim, *claim.others))
    result = decide_claim(replace(first, others=tuple(others)), clock, brief=question.brief)
    if result.verdict == "refuted":
        return replace(result, lhs_value=result.rhs_value, rhs_value=result.lhs_value)
    reason = f"A remainder runs from left to right, so write it on the right. Read that way, it is {result.verdict}."
    return Result("suspect", reason, reading=claim.reading, latex=claim.latex, offset=claim.offset)


def _decide_each(claims: Sequence[Claim], clock: Clock) -> Iterator[Result]:
    for index, claim in enumerate(claims):
        share, start = clock.share(clock.left * max(0.4, 1 / (len(claims) - index))), time.monotonic()
        yield replace(decide_claim(claim, share), seconds=time.monotonic() - start)


def _steps(question: Steps, clock: Clock, report: Report) -> Result:
    chains, doubt = _chains(question)
    links = (claim for text in chains for claim in read_chain(text, question.scope, question.latex))
    claims = [replace(claim, doubt=claim.doubt or doubt) for claim in links]
    reading = _joined([claim.reading for claim in claims], "; ")
    latex = _joined([claim.latex for claim in claims], r",\quad ")
    results = [Result("undecided", "The time ran out.", reading=claim.reading, offset=claim.offset) for claim in claims]

    def summary() -> Result:
        index = results.index(worst(results))
        whole = replace(results[index], reading=reading, latex=latex, steps=tuple(results))
        if len(results) == 1:
            return replace(whole, step=None if whole.verdict == "proved" else 1)
        if whole.verdict == "proved":
            methods = ", ".join(dict.fromkeys(result.method for result in results))
            left_out = " Singular points are left out." * any("ingular points" in result.reason for result in results)
            steps = tuple(result.proof for result in results if result.proof)
            assumes = tuple(dict.fromkeys(sentence for result in results for sentence in result.assumes))
            whole = replace(whole, proof=Proof("a chain of steps", steps=steps, statement=reading), assumes=assumes)
            return replace(whole, reason=f"Every step is proved, by {methods}.{left_out}", method=methods)
        reason = f"Step {index + 1} of {len(results)}, {claims[index].reading}, is {whole.verdict}. {whole.reason}"
        return replace(whole, reason=reason, step=index + 1)

    report(summary())
    for index, result in enumerate(_decide_each(claims, clock)):
        results[index] = result
        report(summary())
    return summary()


def _joined(links: Sequence[str], separator: str) -> str:
    """The links as one chain, in which a side that two of them share stands once."""
    chain = links[0]
    for link in links[1:]:
        places = (match.start() for match in re.finditer(f" {_RELATION} ", link))
        shared = next((at for at in places if re.search(f" {_RELATION} {re.escape(link[:at])}$", chain)), None)
        chain += separator + link if shared is None else link[shared:]
    return chain


def _chains(question: Steps) -> tuple[list[str], str]:
    """The text of each chain, and any doubt about how the lines join."""
    lines = [question.text] if isinstance(question.text, str) else list(question.text)
    if not lines or not all(isinstance(line, str) for line in lines):
        raise InputError('steps takes a chain such as "a = b <= c", or a list of its lines')
    chains, joint = lines[:1], "\n\\\\ " if question.latex else " "  # a new row, which also ends a comment
    has_relation, is_loose = len(lines) > 1 and not _is_expression(lines[0], question), False
    for line in lines[1:]:
        sign = opening_sign(line) if question.latex else line.strip().replace("−", "-").replace("->", "=")[:1]
        if sign in ("+", *"=<>~≤≥≈"):
            chains[-1] += joint + line
            has_relation |= sign != "+"
        elif _is_expression(line, question):
            chains[-1] += f"{joint}= {line}"
            is_loose |= has_relation  # it may start a new chain
        else:
            chains, has_relation = [*chains, line], True
        is_loose |= sign == "-"  # it may go on with the side before
    return chains, _LOOSE_LINE * is_loose


def _is_expression(text: str, question: Steps) -> bool:
    try:
        read_value(text, question.scope, question.latex)
    except FormulaError:
        return False
    return True


def _minimum(question: Minimum, clock: Clock, report: Report) -> Result:
    scope = question.scope
    if not isinstance(question.at, Mapping) or not question.at:
        raise InputError('at takes the variables to minimise over, with their values, such as {"h": "n**(-1/5)"}')
    objective = read_value(question.objective, scope, question.latex)
    if objective.expression.is_Matrix:
        raise InputError("the objective must be a number, not a matrix")
    at = {_variable(name, scope): read_value(str(text), scope, question.latex) for name, text in question.at.items()}
    for symbol, value in at.items():
        if value.expression.is_Matrix or not value.term.free.isdisjoint(at):
            raise InputError(f"the best {symbol} must be a number that does not depend on {', '.join(map(str, at))}")
        if value.expression.has(sp.I) or value.expression.is_infinite:
            raise InputError(f"the best {symbol} must be a finite real number")
        for name in sorted(map(str, objective.term.free - at.keys())):
            if symbol.name in subscripts(name) and not may_be_a_label(symbol.name, name):
                raise InputError(f"{name} is declared as one name, so it does not change with {symbol}. Define it.")
    best = {variable(symbol): value.term for symbol, value in at.items()}
    if reason := cannot_vary(scope, objective.term, map(str, at), best.values()):
        raise InputError(reason)
    place = ", ".join(f"{symbol} = {value.reading}" for symbol, value in at.items())
    reading = f"{objective.reading} is least at {place}"
    typeset = r",\ ".join(f"{sp.latex(symbol)} = {value.latex}" for symbol, value in at.items())
    latex = rf"{objective.latex} \text{{ is least at }} {typeset}"
    rounded = "That takes the decimals of the point as exact." if re.search(r"\.\d", place) else ""
    claims = [
        *_is_allowed(best, objective.term, scope),
        Claim(objective.term, ">=", objective.term.replaced(best), scope, doubt=rounded),
    ]
    report(Result("undecided", "The time ran out.", reading=reading, latex=latex))
    results = []
    for claim, result in zip(claims, _decide_each(claims, clock), strict=True):
        if claim is not claims[-1] and result.verdict != "proved":
            result = replace(result, reason=f"The point must be allowed: {claim.reading}. {result.reason}")
        elif result.verdict == "refuted" and "undefined" not in (result.lhs_value, result.rhs_value):
            values = (
                f"the objective is {result.lhs_value}, which is less than its {result.rhs_value} at the given point"
            )
            result = replace(result, reason=f"At {result.witness_text}, {values}.")
        results.append(result)
        if result.verdict == "refuted":
            break
    assumes = tuple(dict.fromkeys(sentence for result in results for sentence in result.assumes))
    return replace(worst(reversed(results)), reading=reading, latex=latex, assumes=assumes)


def _variable(name: str, scope: Scope) -> sp.Symbol:
    if name not in scope.variables:
        raise InputError(f"{name} in at is not a declared variable. {suggestion(str(name), scope.variables)}")
    return scope.variables[name].symbol


def _is_allowed(best: dict[Term, Term], objective: Term, scope: Scope) -> list[Claim]:
    """The claims that together say that the point obeys every declaration and assumption that mentions it."""
    symbols = {each.value for each in best}
    sizes = [size for matrix in scope.matrices.values() for size in matrix.symbol.shape]
    ends = [end for function in scope.functions.values() for end in function.density_on or ()]
    if held := sp.Tuple(*sizes, *ends).free_symbols & symbols:
        raise InputError(f"{held.pop()} cannot vary, since a declared matrix or density depends on it")
    given = frozenset[sp.Symbol]().union(*(value.free for value in best.values()))
    used = symbols.union(given, *(each.free for each in (objective, *scope.facts)))
    ranges = (each.conditions if each.symbol in used else _has_room(each) for each in scope.variables.values())
    conditions = [*scope.facts, *(condition for each in ranges for condition in each)]
    claims = [Claim(at, "==", at, scope, f"{name} = {at}") for name, at in best.items() if requirements(at)]
    for at in (at for name, at in best.items() if name.value.is_integer):
        claims.append(Claim(at, "==", TERMS.floor(at), scope, f"{at} is whole", doubt="But rounding may be meant."))
    for condition in (each for each in conditions if each.free & symbols):
        if condition.kind != "compare":
            raise InputError(f"an assumption on the variables in at must be one relation, not {condition}")
        if condition.value == "==" and (tied := condition.free - symbols - given):
            raise InputError(f"{condition} moves {min(map(str, tied))} too, so give its value in at")
        if condition.value == "==" and len(condition.free & symbols) == 1:
            raise InputError(f"{condition} leaves {min(condition.free & symbols)} no room to vary")
        (left, right), relation = condition.replaced(best).args, condition.value
        if relation == "!=":
            left, relation, right = TERMS.Abs(left - right), ">", ZERO
        claim = Claim(left, relation, right, scope, f"{left} {relation} {right}")
        if relation in ("<", ">"):  # the estimate k/n lies at an end of (0, 1) only for extreme data
            closed = replace(claim, relation=f"{relation}=", reading=f"{left} {relation}= {right}")
            claim = replace(claim, others=(replace(closed, advice="Assume that the point is not at that end."),))
        claims.append(claim)
    return claims


def _has_room(declared: Variable) -> list[Term]:
    """A variable that nothing uses need not keep its value, but must still have some."""
    if declared.low.is_infinite or declared.high.is_infinite:
        return []
    relation = "<" if declared.low_open or declared.high_open else "<="
    return [compared(lift(declared.low), relation, lift(declared.high))]
