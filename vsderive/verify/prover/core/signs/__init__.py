"""How a `Context` finds signs: by rules, and then by the inequality methods that are cheap."""
