use super::Project;
use crate::sandbox::packages::hold_crate;

#[tokio::test]
async fn a_cargo_workspace_that_pins_a_toolchain_which_is_not_here() {
    let member = "[package]\nname = \"shop\"\nedition = \"2021\"\n[lib]\ndoctest = false\n\
                  [dependencies]\nword = \"1\"\n";
    let test = r#"#[test]
        fn greets() { assert_eq!(std::fs::read_to_string("../greeting.txt").unwrap(), word::WORD) }"#;
    let project = Project::with(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"shop\"]\nresolver = \"2\"\n"),
        ("rust-toolchain.toml", "[toolchain]\nchannel = \"1.70.0\"\n"),
        ("shop/Cargo.toml", member),
        ("shop/src/lib.rs", test),
    ])
    .await;
    hold_crate(&project.registry, "https://static.crates.io");
    let default = "export RUSTUP_TOOLCHAIN=$(rustup default | cut -d' ' -f1)";
    let check =
        format!("{{ RUSTUP_AUTO_INSTALL=0 cargo -V || {default}; }} && cargo test --workspace");
    project.passes(&[&check]).await;
}

#[tokio::test]
async fn a_go_workspace() {
    let test = r#"package shop
        import ("os"; "testing"; "shop.test/word")
        func TestGreets(t *testing.T) {
            if text, _ := os.ReadFile("../greeting.txt"); string(text) != word.Word { t.Fail() }
        }"#;
    let project = Project::with(&[
        ("go.work", "go 1.22\n\nuse (\n\t./shop\n\t./word\n)\n"),
        ("shop/go.mod", "module shop.test/shop\n\ngo 1.22\n"),
        ("shop/shop_test.go", test),
        ("word/go.mod", "module shop.test/word\n\ngo 1.22\n"),
        ("word/word.go", "package word\n\nconst Word = \"Hello\\n\"\n"),
    ])
    .await;
    project.passes(&["go test ./shop/... ./word/..."]).await;
}

#[tokio::test]
async fn c_with_make() {
    let make = "test: shop\n\t./shop | cmp - greeting.txt\n\nshop: shop.c\n\t$(CC) -o $@ $<\n";
    let source = "#include <stdio.h>\nint main(void) { puts(\"Hello\"); }\n";
    Project::with(&[("Makefile", make), ("shop.c", source)]).await.passes(&["make test"]).await;
}
