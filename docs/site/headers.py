"""A public header as a page of reference.

A header is paragraphs between empty lines. A ruler begins a section, and the comment that leads a
paragraph describes its declarations. What is private, or the body of a function, is left out.
"""

import re
from collections.abc import Iterator
from pathlib import Path

RULER = re.compile(r"/\* -+ (.*?) -+ \*/")
COMMENT = re.compile(r"(?s)/\*.*?\*/")
LEFT_OUT = re.compile(
    r"""(?mx)
      ^namespace\ detail\ \{$ (?s:.*?) ^\}\ //\ namespace\ detail$
    | ^\ \ private:$ (?s:.*?) (?=^\};)
    | ^\#ifdef\ __cplusplus$ (?s:.*?) ^\#endif$
    | ^\#(?:if|else|endif|include|define\ SHOAL_(?:API|H|HPP|MPI_H)\b).*\n
    | ^(?:\}\ //\ )?namespace\ .*
    | ^template\ .*\ class\ \w+;$
    """
)
# From a function's parameters, over any initialisers, to the brace that is indented as it is.
BODY = re.compile(
    r"""(?mx)
    ^(?P<head>(?P<indent>\ *)(?![\ /*]|class|struct|typedef)
        (?:[^;{}]|\ =\ \{\})*? \)(?:\ const)?(?:\ &|\ noexcept)?)
    (?:\s+:\ [^;]*?)?\ \{(?:\}$|\n(?s:.*?)^(?P=indent)\}$)
    """
)
DECLARED = re.compile(
    r"""(?mx)
      ^\#define\ (\w+) | ^\}\ (\w+); | ^typedef\ struct\ \w+\ (\w+); | ^typedef\ .*?\(\*(\w+)\)
    | ^(?:template\ <.*?>\ )?(?:class|struct|using)\ (\w+)
    | ^inline\ constexpr\ \w+\ (\w+)\ = | ^(?![\ }]|typedef)[^(\n=]*?(\w+)\(
    """
)


def paragraphs_of(code: str) -> Iterator[str]:
    """An empty line within braces ends none."""
    held = ""
    for part in re.split(r"\n{2,}", code):
        held += part + "\n\n"
        bare = COMMENT.sub("", held)
        if bare.count("{") == bare.count("}"):
            if held.strip():
                yield held.strip()
            held = ""


def without_bodies(code: str) -> str:
    return re.sub(r"\n+(?=\n\};)", "", BODY.sub(r"\g<head>;", code))


def as_prose(comment: str, known: set[str]) -> str:
    """In Markdown, with links to the names and the pages that it mentions."""

    def marked(match: re.Match[str]) -> str:
        word = match[0]
        if word.startswith("docs/"):
            return f"[{word}](../{word.removeprefix('docs/')})"
        if word.startswith("`"):
            return word
        return f"[`{word}`](#{word})" if word in known else f"`{word}`"

    text = re.sub(r"(?m)^ \* ?| ?SPDX.*", "", comment[2:-2]).strip()
    text = re.sub(r"(?m)^(?!- |  )(.+)\n(?=- )", r"\1\n\n", text)
    return re.sub(r"`.*?`|docs/[\w-]+\.md|\w+\.h(?:pp)?\b|\w+::\w+|-?\w*_\w*", marked, text)


def names_in(code: str) -> list[str]:
    found = DECLARED.finditer(COMMENT.sub("", code))
    return list(dict.fromkeys("".join(match.groups("")) for match in found))


def reference_of(header: Path) -> str:
    paragraphs = [*map(without_bodies, paragraphs_of(LEFT_OUT.sub("", header.read_text())))]
    known = {name for paragraph in paragraphs for name in names_in(paragraph)}
    page, anchored = [f"# {header.name}"], set()
    for paragraph in paragraphs:
        if ruler := RULER.fullmatch(paragraph):
            page.append(f"## {ruler[1]}")
            continue
        comment = COMMENT.match(paragraph)
        code = paragraph[comment.end() if comment else 0 :].strip()
        if names := [name for name in names_in(code) if name not in anchored]:
            anchored.update(names)
            page.append(f"### {', '.join(f'`{name}`' for name in names)} {{#{names[0]}}}")
            page.append("".join(f'<a id="{name}"></a>' for name in names[1:]))
        if code:
            page.append(f"```{'cpp' if header.suffix == '.hpp' else 'c'}\n{code}\n```")
        if comment:
            page.append(as_prose(comment[0], known - set(names)))
    return "\n\n".join(filter(None, page)) + "\n"
