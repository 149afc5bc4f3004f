//! What `diagnose` makes of each language's errors.

use tollgate_reports::{Cause, diagnose};

#[test]
fn code_that_cannot_be_parsed_is_syntax() {
    for text in [
        "E     File \"/a/test_a.py\", line 1\nE       def f(:\nE   SyntaxError: invalid syntax",
        "  File \"a.py\", line 2\n    x\n    ^\nIndentationError: expected an indented block",
        "    SyntaxError: /a/a.test.js: Unexpected token (1:72)",
        "/a/a.js:1\nit(( })\n     ^\n\nSyntaxError: Unexpected token '}'",
        " Exception during run: SyntaxError[ @/a.mjs ]: x\n    at compileSourceTextModule (node:a)",
        "Error: Transform failed with 1 error:\n/a/a.ts:1:9: ERROR: Unexpected \"}\"",
        "a.ts(1,9): error TS1005: ')' expected.",
        "error: this file contains an unclosed delimiter\n --> src/lib.rs:1:9",
        "./a_test.go:3:31: syntax error: unexpected }\n./b.go:1:1: undefined: A",
        "[ERROR] /a/A.java:[3,9] ';' expected",
        "e: file:///a/A.kt:3:9 Syntax error: Expecting ')'.",
    ] {
        assert_eq!(diagnose(text), Cause::Syntax, "{text}");
    }
}

#[test]
fn a_missing_name_is_given_bare() {
    for text in [
        "E       NameError: name 'refund' is not defined",
        "ImportError: cannot import name 'refund' from 'shop' (/a/shop.py)",
        "E   ModuleNotFoundError: No module named 'shop.refund'",
        "AttributeError: 'Cart' object has no attribute 'refund'. Did you mean: 'fund'?",
        "E   TypeError: total() got an unexpected keyword argument 'refund'",
        "E       fixture 'refund' not found",
        "AssertionError: 1 != 2\n\nERROR: test_b\nNameError: name 'refund' is not defined",
        "TypeError: (0 , _shop.refund) is not a function",
        "\x1b[31mReferenceError\x1b[0m: refund is not defined",
        "Cannot find module '../src/refund.js' from 'a.test.js'",
        "SyntaxError: The requested module './a.js' does not provide an export named 'refund'",
        "a.ts:1:9 - error TS2305: Module '\"./shop\"' has no exported member 'refund'.",
        "a.ts(1,9): error TS2339: Property 'refund' does not exist on type 'Cart'.",
        "error[E0432]: unresolved import `shop::refund`",
        "error[E0599]: no method named `refund` found for struct `Cart` in the current scope",
        "error[E0560]: struct `Cart` has no field named `refund`",
        "./a_test.go:3:9: undefined: shop.refund",
        "./a_test.go:3:9: c.refund undefined (type Cart has no field or method refund)",
        "A.java:3: error: cannot find symbol\n  symbol:   method refund(int)",
        "e: file:///a/A.kt:3:9 Unresolved reference 'refund'.",
    ] {
        assert_eq!(diagnose(text), Cause::Missing(vec!["refund".into()]), "{text}");
    }
}

#[test]
fn each_name_is_given_once() {
    let text =
        "error[E0432]: unresolved imports `a::b`, `a::c`\nerror[E0425]: cannot find value `b`";
    assert_eq!(diagnose(text), Cause::Missing(vec!["b".into(), "c".into()]));
}

#[test]
fn errors_that_are_quoted_caught_or_meant_are_other() {
    for text in [
        "",
        "E   AssertionError: it said\nE   NameError: name 'x' is not defined",
        "E     File \"<unknown>\", line 1\nE   SyntaxError: invalid syntax",
        ">   ast.parse(text, 'a.py')\nE     File \"a.py\", line 1\nE   SyntaxError: invalid syntax",
        "AttributeError: 'NoneType' object has no attribute 'total'",
        "NameError: name 'x' is not defined\n\nDuring handling of the above exception:\n\nKeyError: 1",
        "SyntaxError: Unexpected end of JSON input\n    at JSON.parse (<anonymous>)",
        "<anonymous_script>:1\n{\n\nSyntaxError: Unexpected end of JSON input",
        "AssertionError: expected output\nReferenceError: x is not defined\n    at a.js:1:1",
        "TypeError: Cannot read properties of undefined (reading 'total')",
        "error[E0308]: mismatched types\n --> src/lib.rs:1:9",
        "error[E0599]: the method `total` exists for struct `Cart`, but its trait bounds were not met",
        "error: unexpected argument '--x' found",
        "    a_test.go:4: undefined: total",
        "A.java:3: error: incompatible types: int cannot be converted to String",
    ] {
        assert_eq!(diagnose(text), Cause::Other, "{text}");
    }
}
