use proptest::prelude::*;
use tollgate_cases::cases;

use super::*;

const BEFORE: &str = "from shop import total\n\n\ndef test_old():\n    assert total(2, 1) == 1\n";
const NEW: &str = "\n\ndef test_new():\n    got = total(1, 5)\n    assert got == 0\n";
const OWN: &str = "\n\ndef test_own():\n    assert total(0, 0) == 0\n";

fn approved() -> String {
    format!("{BEFORE}{NEW}")
}

#[test]
fn a_weakened_test_is_put_back() {
    for (from, to) in [
        ("got == 0", "got == -4"),
        ("got == 0", "got == 0 or True"),
        ("    assert got == 0\n", ""),
        ("    assert got", "    # assert got"),
        ("    assert got", "    return\n    assert got"),
        ("    assert got", "    got = 0\n    assert got"),
        ("def test_new", "@pytest.mark.skip\ndef test_new"),
        ("def test_new", "def check_new"),
    ] {
        assert_eq!(bind(BEFORE, &approved(), &approved().replace(from, to)), approved(), "{to}");
    }
    assert_eq!(bind(BEFORE, &approved(), BEFORE), approved());
}

#[test]
fn other_tests_imports_and_formatting_stay() {
    for edited in [
        format!("{BEFORE}{NEW}{OWN}"),
        format!("{BEFORE}{OWN}{NEW}"),
        approved().replace("import total", "import refund, total"),
        approved().replace("total(1, 5)", "total(\n        1,\n        5,\n    )"),
        approved().replace("total(2, 1) == 1", "total(3, 1) == 2"),
    ] {
        assert_eq!(bind(BEFORE, &approved(), &edited), edited);
    }
}

#[test]
fn a_test_that_is_added_beside_a_weakened_one_stays() {
    let edited = format!("{BEFORE}{}{OWN}", NEW.replace("got == 0", "got <= 0"));
    assert_eq!(bind(BEFORE, &approved(), &edited), format!("{BEFORE}{NEW}{OWN}"));
}

#[test]
fn an_approved_row_stays_and_further_rows_can_be_added() {
    let table = |rows: &str| format!("rows := []row{{\n\t{{2, 1, 1}},\n{rows}}}\n");
    let (before, approved) = (table(""), table("\t{1, 5, 0},\n"));
    assert_eq!(bind(&before, &approved, &table("\t{1, 5, -4},\n")), approved);
    let more = table("\t{0, 0, 0},\n\t{1, 5, 0},\n\t{9, 9, 0},\n");
    assert_eq!(bind(&before, &approved, &more), more);
}

#[test]
fn a_name_can_join_an_approved_import_and_a_row_an_approved_table() {
    let file = |name: &str, row: &str| {
        format!(
            "from shop import (\n    clamp,\n{name}    total,\n)\n\nROWS = [\n    (1, 0),\n{row}    (2, 0),\n]\n"
        )
    };
    let edited = file("    discount,\n", "    (9, 9),\n");
    assert_eq!(bind("", &file("", ""), &edited), edited);
}

#[test]
fn rust_tests_move_between_versions_and_the_code_stays() {
    let file = |code: &str, test: &str| {
        format!(
            "fn total() -> u8 {{\n    {code}\n}}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    \
             fn it() {{\n        let _ = r#\"\n}}\n\"#;\n        {test}\n    }}\n}}\n\nfn last() {{}}\n"
        )
    };
    let graft = |code: &str, tests: &str| graft("src/a.rs", code, tests, Examples::Count);
    assert_eq!(graft(&file("1", "old()"), &file("2", "new()")), file("1", "new()"));
    let bare = "fn total() -> u8 {\n    1\n}\n\nfn last() {}\n";
    assert_eq!(graft(&file("1", "old()"), ""), bare);
    let nested = "mod a {\n    fn f() {}\n\n    #[tokio::test]\n    async fn t() {}\n}\n";
    assert_eq!(graft("mod a {\n    fn f() {}\n}\n", nested), nested);
    let not_for_tests = "#[cfg(not(test))]\nfn f() {}\n#[cfg(any(test, unix))]\nfn g() {}\n";
    assert_eq!(graft(not_for_tests, ""), not_for_tests);
}

#[test]
fn examples_in_documentation_are_tests_and_its_prose_is_not() {
    let rust = |prose: &str, example: &str, code: &str| {
        format!(
            "impl A {{\n    /// {prose}\n    /// ```\n    /// {example}\n    /// ```\n    fn f() {{ {code} }}\n}}\n"
        )
    };
    let python = |prose: &str, example: &str, code: &str| {
        format!(
            "class A:\n    def f():\n        \"\"\"{prose}\n\n        >>> f()\n        {example}\n\n        \"\"\"\n        {code}\n"
        )
    };
    for (path, file) in [("a.rs", &rust as &dyn Fn(&str, &str, &str) -> String), ("a.py", &python)]
    {
        let old = file("Old", "1", "a");
        assert_eq!(
            graft(path, &old, &file("Old", "2", "b"), Examples::Count),
            file("Old", "2", "a")
        );
        assert_eq!(graft(path, &old, &file("Old", "2", "b"), Examples::Ignore), old);
        assert_eq!(graft(path, &old, &file("New", "1", "b"), Examples::Count), old);
    }
}

#[test]
fn vitests_tests_in_a_source_file_move_too() {
    let file = |code, test| {
        format!("export const a: number = {code}\n\nif (import.meta.vitest) {{\n  {test}\n}}\n")
    };
    assert_eq!(
        graft("a.ts", &file(1, "old()"), &file(2, "new_()"), Examples::Count),
        file(1, "new_()")
    );
}

#[test]
fn each_hunk_is_undone_alone_and_comments_are_none() {
    let file = |a, b, comment| {
        format!("import {comment}\n1\n2\n3\n{a}\n4\n5\n6\n{b}\n7\n8\n9\n// {comment}\n")
    };
    let (old, new) = (file("a", "b", "old"), file("A", "B\nC", "new"));
    let expected = [
        Hunk { lines: 4..5, undone: file("a", "B\nC", "new") },
        Hunk { lines: 8..10, undone: file("A", "b", "new") },
    ];
    assert_eq!(hunks("a.go", &old, &new, 9), (expected.into(), 0));
    assert_eq!(hunks("a.go", &old, &new, 1).1, 1);
    let documented =
        |text| format!("def f():\n    \"\"\"Adds.\n\n    {text}\n    \"\"\"\n    return 1\n");
    assert_eq!(hunks("a.py", &documented("Old"), &documented("New"), 9), (Vec::new(), 0));
}

fn source() -> impl Strategy<Value = String> {
    let pieces = [
        "#[test]\n",
        "#[cfg(test)]\n",
        "mod a {\n",
        "fn f() {}\n",
        "}\n",
        "/// ```\n",
        "//! 한글\n",
        "\n",
        "def f():\n",
        "    \"\"\"\n",
        "    >>> 1\n",
        "if (import.meta.vitest) {\n",
        "x",
        "\r\n",
        "@skip\n",
        "é",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..25).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn a_file_with_its_own_tests_stays_as_it_is(code in source(), other in source()) {
        for path in ["a.rs", "a.py", "a.ts"] {
            prop_assert_eq!(&graft(path, &code, &code, Examples::Count), &code);
            let grafted = graft(path, &code, &other, Examples::Count);
            prop_assert!(grafted.chars().all(|c| c == '\n' || code.contains(c) || other.contains(c)));
        }
    }

    #[test]
    fn binding_changes_nothing_where_nothing_was_edited_or_approved(before in source(), text in source()) {
        prop_assert_eq!(&bind(&before, &text, &text), &text);
        prop_assert_eq!(&bind(&before, &before, &text), &text);
    }
}

#[test]
fn a_test_is_empty_only_if_its_body_could_not_fail() {
    for text in [
        "def test_it():\n    pass\n\n\ndef test_other():\n    assert f()\n",
        "class T:\n    def test_it(self):\n        \"\"\"Later.\"\"\"\n        self.assertTrue(True)\r\n",
        "def test_it(): ...\n",
        "// test_it is to come.\nfunc test_it(t *testing.T) {\n\t// Later.\n}\n",
        "#[test]\nfn test_it() {}\n",
        "it('test_it', () => {\n  expect(true).toBe(true);\n});\n",
    ] {
        assert!(is_empty_test(text, "test_it"), "{text}");
    }
    for text in [
        "def test_it():\n    pass\n    assert f()\n",
        "def test_it(\n    shop,\n):\n    assert f()\n",
        "test_it() {\ncheck 1\n}\n",
        "it('test_it', () => expect(f()).toEqual({}));\n",
        "it('test_it', () => assert.deepEqual(f(), {}));\n",
        "expect test_it 1 1\n",
        "def test_item():\n    pass\n",
    ] {
        assert!(!is_empty_test(text, "test_it"), "{text}");
    }
}
