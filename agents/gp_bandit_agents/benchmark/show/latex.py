"""Text that pdfLaTeX compiles as it stands, with no package loaded."""

import unicodedata
import warnings

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
    "λlambda μmu µmu νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega "
    "ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SIGNS = (
    "±pm ×times ÷div ·cdot √surd ∞infty ≤leq ≥geq ≠neq ≈approx →rightarrow ←leftarrow ∑sum "
    "∂partial ∇nabla ∈in ℓell ★star"
)
_ESCAPES = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$",
    "[": "{[}", "]": "{]}", "*": "{*}", **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{word[0]: f"$\\{word[1:]}$" for word in f"{_GREEK} {_SIGNS}".split()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **{c: f"$^{{{digit}}}$" for digit, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{c: f"$_{{{digit}}}$" for digit, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}  # fmt: skip
_LAST_LATIN, _PUNCTUATION = "\u017f", "–—‘’“”…€"
_NEED_OTHER_FONTS = "«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ"


def escaped(text: str) -> str:
    result = "".join(_ESCAPES.get(c, c) for c in unicodedata.normalize("NFC", text))
    beyond_latin = {c for c in result if c > _LAST_LATIN and c not in _PUNCTUATION}
    if foreign := beyond_latin | set(result) & set(_NEED_OTHER_FONTS):
        warnings.warn(
            f"pdfLaTeX cannot set {''.join(sorted(foreign))!r} by itself: compile the table with "
            "XeLaTeX or LuaLaTeX and a font that has it, or choose another label.",
            stacklevel=2,
        )
    return result
