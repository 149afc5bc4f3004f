use itertools::chain;
use proptest::prelude::*;
use proptest::sample::select;
use tollgate_cases::cases;

use super::*;
use crate::detect::shell;

/// Text that must never reach the shell outside quotes. Each has `MARK` beside a special character.
const AWKWARD: [&str; 7] = ["a;MARK", "a'MARK", "a&MARK", "$(MARK)", "`MARK`", "a>MARK", "a*MARK"];

/// `@` stands for a name from the repository.
const FILES: [(&str, &str); 17] = [
    ("package.json", r#"{"workspaces":["p/*"],"scripts":{"test:@":"jest","lint":"npm run @"}}"#),
    ("package.json", r#"{"packageManager":"yarn@4.0.0-@","workspaces":["p/*"]}"#),
    ("p/@/package.json", r#"{"name":"@","scripts":{"test":"jest"}}"#),
    ("p/b/package.json", r#"{"scripts":{"test":"karma"}}"#),
    ("pnpm-workspace.yaml", r#"packages: ["p/*", "@"]"#),
    ("@/Cargo.toml", "[package]"),
    ("Cargo.toml", "[workspace]"),
    ("go.work", "use ./@"),
    ("@/go.mod", ""),
    (
        "pyproject.toml",
        "[project]\nrequires-python = \"@\"\ndependencies = [\"@\"]\n\
        optional-dependencies = { \"@\" = [] }\n[dependency-groups]\n\"@\" = []",
    ),
    ("pyproject.toml", "[tool.poetry.group.\"test@\"]\noptional = true"),
    ("setup.py", "extras_require={'test': ['@']}"),
    ("uv.lock", ""),
    (
        "tox.ini",
        "[testenv]\ndeps = @\nextras = @\nsetenv = PYTHONPATH=@\ncommands = pytest -k \"@\"",
    ),
    ("Makefile", "A = @\ntest: $(A) test\n\tpython -m unittest \"$(A)\"\n\tgo test -tags \"@\""),
    (".gitlab-ci.yml", "a:\n  script: |\n    cargo test -F \"@\"\n    npm run \"test:@\""),
    (
        WORKFLOW,
        "on: push\njobs:\n a:\n  steps:\n  - run: |\n     uv sync --all-extras --all-groups\n     \
        pip install \"@\" \".[@]\" -r \"@/test_a.py\"\n     pytest \"@\"",
    ),
];

/// A file as it is above, or with a piece of it replaced.
fn file() -> impl Strategy<Value = (&'static str, String)> {
    let noise = prop_oneof![tollgate_cases::text(), r#"[\[\]{}()$"'\\:=&|<>#\n\t @-]{0,6}"#];
    let damage = proptest::option::weighted(0.3, (0..120_usize, 0..10_usize, noise));
    (select(&FILES[..]), damage).prop_map(|((path, text), damage)| {
        let Some((at, length, noise)) = damage else { return (path, text.into()) };
        (
            path,
            chain!(text.chars().take(at), noise.chars(), text.chars().skip(at + length)).collect(),
        )
    })
}

/// What the shell would see outside single quotes.
fn unquoted(command: &str) -> String {
    let command = command.replace(r"'\''", "");
    assert_eq!(command.matches('\'').count() % 2, 0, "{command}");
    command.split('\'').step_by(2).collect()
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn no_file_causes_a_panic_or_an_unquoted_name(
        files in proptest::collection::vec(file(), 1..10),
        name in select(&AWKWARD[..]),
    ) {
        let sources = ["@/test_a.py", "@/a.go", ".python-version"].map(|path| (path, String::new()));
        let fill = |text: &str| text.replace('@', name).replace(&format!("yarn{name}"), "yarn@");
        let files = Vec::from_iter(chain!(files, sources).map(|(path, text)| (fill(path), fill(&text))));
        let found = detect(&Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text))));
        for command in chain!(found.setup, found.checks) {
            let seen = unquoted(&command);
            let special = [";", "&", "$(", "`", ">", "*"].map(|sign| format!("{sign}MARK"));
            prop_assert!(!special.iter().any(|it| seen.contains(it)), "{command}");
            prop_assert!(!command.contains('\n'), "{command}");
        }
    }

    #[test]
    fn quoted_words_read_back_as_they_were(words in proptest::collection::vec(r"\PC+", 1..5)) {
        let words = Vec::from_iter(chain!(["run".to_owned()], words));
        prop_assert_eq!(shell::split(&shell::command("", &words)), [words]);
    }
}
