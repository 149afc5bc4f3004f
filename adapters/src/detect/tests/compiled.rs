use super::*;

#[test]
fn cargo_compiles_the_tests_in_the_setup() {
    let found = detect(&[("Cargo.toml", "[package]")]);
    assert_eq!((&*found.setup[0], &*found.checks[0]), ("cargo test --no-run", "cargo test"));
    let found =
        detect(&[("Cargo.toml", "[workspace]"), ("Cargo.lock", ""), ("a/Cargo.toml", "[package]")]);
    assert_eq!(found.setup, ["cargo test --locked --workspace --no-run"]);
    assert_eq!(found.checks, ["cargo test --locked --workspace"]);
}

#[test]
fn cargo_takes_the_features_of_a_whole_test_on_stable() {
    let ci = workflow(&[
        "cargo +nightly test --all-features",
        "cargo test -p one --features x",
        "cargo nextest run --all --exclude gui --features 'a b' ${{ matrix.flags }}",
        "cargo fmt --all -- --check",
    ]);
    let found = detect(&[("Cargo.toml", "[workspace]"), (WORKFLOW, &ci)]);
    let test = "cargo test --workspace --exclude gui --features 'a b'";
    assert_eq!(found.checks, [test, "cargo fmt --all --check"]);
}

#[test]
fn a_pinned_toolchain_that_is_missing_gives_way_to_the_default() {
    let found = detect_with("rustup", &[("Cargo.toml", "[package]"), ("rust-toolchain.toml", "")]);
    assert!(found.checks[0].contains("|| export RUSTUP_TOOLCHAIN="), "{found:?}");
}

#[test]
fn go_tests_each_module() {
    let mut files = vec![
        ("go.mod", ""),
        ("a.go", ""),
        ("api/go.mod", ""),
        ("api/a.go", ""),
        ("tools/go.mod", ""),
    ];
    assert_eq!(detect(&files).checks, ["go test ./...", "cd api && go test ./..."]);
    let ci = workflow(&["go test -race -short -tags=json ./...", "go vet ./..."]);
    files.extend([("go.work", "go 1.22\n\nuse (\n\t.\n\t./api // Ours.\n)\n"), (WORKFLOW, &ci)]);
    let found = detect(&files);
    assert_eq!(found.setup, ["go mod download"]);
    assert_eq!(
        found.checks,
        ["go test -short -tags json ./... ./api/...", "go vet ./... ./api/..."]
    );
}

#[test]
fn an_installed_maven_or_gradle_comes_before_the_wrapper() {
    let maven = [
        ("pom.xml", "<module>a</module>"),
        ("a/pom.xml", ""),
        ("mvnw", ""),
        (".mvn/wrapper/maven-wrapper.properties", ""),
    ];
    assert_eq!(detect(&maven).checks, ["mvn -B package"]);
    assert_eq!(detect_with("", &maven).checks, ["sh mvnw -B package"]);
    let gradle = [("settings.gradle.kts", ""), ("app/build.gradle.kts", ""), ("gradlew", "")];
    assert_eq!(detect(&gradle).checks, ["gradle --no-daemon test"]);
    assert_eq!(detect_with("", &gradle).checks, ["sh gradlew --no-daemon test"]);

    let ci = workflow(&["./gradlew build"]);
    let both = [("pom.xml", ""), ("build.gradle", ""), (WORKFLOW, &ci)];
    assert_eq!(detect(&both[..2]).checks, ["mvn -B test"]);
    assert_eq!(detect(&both).checks, ["gradle --no-daemon test"]);
}

#[test]
fn a_task_runner_serves_where_no_ecosystem_has_tests() {
    let make = "deps:\n\t./fetch\ninstall:\n\tcp a /usr/bin\ntest: up\n\t./a\nup:\n\tdocker run db\ncheck: a\n\t./a";
    let found = detect(&[("Makefile", make)]);
    assert_eq!((found.setup, found.checks), (vec!["make deps".into()], vec!["make check".into()]));
    assert_eq!(detect(&[("Makefile", "all: a\na: a.c\n\t$(CC) a.c")]).checks, ["make all"]);
    assert_eq!(detect(&[("justfile", "test:\n  zig build test")]).checks, ["just test"]);
    assert_eq!(detect(&[("Makefile", "test: test\n")]), BuildCommands::default());
}

#[test]
fn a_locked_project_is_tried_with_the_rust_that_is_installed() {
    let manifest = ("Cargo.toml", "[package]\nrust-version = '1.999'");
    assert_eq!(detect(&[manifest]).checks, ["cargo test"]);
    let locked = detect(&[manifest, ("Cargo.lock", "")]);
    assert_eq!(locked.checks, ["cargo test --locked --ignore-rust-version"]);
}
