"""The findings that the engine makes itself, so that `migrate explain` covers every finding."""

ENGINE_RULES = {
    "parse": """A file must parse as legacy code before it can be ported.

The finding gives the compiler's error and the likely cure. Include paths and defines come from the
build script, from `-p BUILD_DIR`, from `flags` in `[tool.migrate]`, or from what follows `--`.""",
    "branch": """Every `#if` branch that holds torch code is ported, or reported.

A branch that a build takes, and that cannot be compiled here, blocks its ops. `-UNAME` in `flags`
leaves the branches under that macro as they are, and so does a first line `// migrate: not ported`.
A branch that nothing in the project switches on is left in the same way if it cannot be ported.""",
    "unused-code": """A macro, template or inline function that nothing uses cannot block an op.

If it has no port, it is put under `#if 0` as it stands. Delete it, or port it before its use.""",
    "resolution": """Each call that the port leaves alone must still reach the same function.

The re-check compares the overloads that were chosen before and after. Qualify the name, or cast the
arguments, so that the choice does not depend on torch's types or headers.""",
    "includes": """Replaces ATen's headers with the stable and standard headers that the file uses.

A legacy file that leaned on a header's ATen include gets that include itself.

Before:

    #include <ATen/ATen.h>

After:

    #include <torch/csrc/stable/tensor.h>""",
    "short-names": """Gives a type of torch's its short name in a source that spells it often.

Three uses earn a using-declaration; one that the file already has, or always includes, serves for
any number. A header gains none. The full name stays where anything else that the source reads, in
the project or in another library, may have the short one.

Before:

    at::Tensor blend(const at::Tensor& a, const at::Tensor& b);

After:

    using torch::stable::Tensor;

    Tensor blend(const Tensor& a, const Tensor& b);""",
    "overlap": """Two rewrites of one range disagree, so neither is applied.

This happens when a macro or a template is used with types that need different stable forms. Split
the macro, or write the call where its types are known. Two project rules that edit the same lines
of a file in one phase are reported in the same way.""",
    "stringified": """A macro of the project quotes an argument that the port rewrites.

With `#define NEED(t) TORCH_CHECK(t.defined(), #t)`, the message of `NEED(x.t())` shows the
argument as it is now spelled. Name the value in a variable first, if the text matters.""",
    "recheck": """The ported file must type-check against the stable headers alone.

Nothing of an op is written unless all its files do. `--partial` writes the rewritten text all the
same, for a person to finish.""",
    "split": """`--split` moves blocked ops into a legacy library, and ports those they held back.

It refuses if both sides use the same mutable state or the same bound class, since each library
would have its own.""",
    "left-behind": """Legacy code that the port leaves as it is, and that blocks nothing.

A kernel for quantized tensors has no stable form, and can stay in the library beside the ported
ones. A program or a test is ported only if an extension is built from it.""",
    "relapse": """Legacy API has come back into a ported file.

`migrate scan --check` reports it, and `migrate all` ports it again.""",
    "outside-caller": """Code outside the extension calls a C++ function whose signature changes.

Tests and examples are not ported with the op. Port them by passing `torch::stable::Tensor`, or
call the op through the dispatcher.""",
}
