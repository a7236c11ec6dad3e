"""Format 1 of the model file, which named its parts after classes."""

PART_OF_CLASS = {
    "ClusterModel": "clustering",
    "SelectionModel": "selection",
    "Column": "column",
    "Spelling": "spelling",
    "Recipe": "recipe",
    "Scaling": "numbers",
    "Levels": "category",
    "Assigner": "centres",
    "Space": "space",
    "KernelAssigner": "embedded centres",
    "Interpolation": "interpolation",
    "Landmarks": "landmarks",
    "Projection": "kernel components",
    "Formula": "kernel",
}
# Newer fields, set so that the labels stay what they were.
_AS_THEN = {"Spelling": {"shorthand": False}, "ClusterModel": {"assigns_empty_rows": True}}


def to_format_2(node: object) -> object:
    """Rewrite a value of format 1's JSON."""
    match node:
        case list():
            return [to_format_2(item) for item in node]
        case {"class": name, "fields": dict(fields)}:
            own = {key: to_format_2(fields[key]) for key in fields}
            return own | _AS_THEN.get(name, {}) | {"part": PART_OF_CLASS[name]}
        case {"array": member}:
            return member
        case {"float": text}:
            return float(text)
    return node
