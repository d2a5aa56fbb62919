"""Check a manuscript as it is written, with the ordinary checker and a guessed scope for each link.

`sources` reads its files, and `reading` turns them into displays, links and facts. For each link, `judging` runs a
`search` for the facts under which the `screen` sees its sides agree, or else for `edits`; `claims` words the result
for the checker. Start at `review`.
"""
