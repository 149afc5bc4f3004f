//! The proof with each real test runner. The agent's acceptance test fails on the base, and its fix
//! makes that pass, but breaks an old test, which it then skips.

use serde_json::json;

use super::{pulls, shop};
use crate::{assert_has, installed};

/// In the texts, `BODY` stands for the code of `total`, `NEW` for the place of the new test, and
/// `SKIP` for what skips the old one.
struct Runner<'a> {
    check: &'a str,
    files: &'a [(&'a str, &'a str)],
    /// On the base, and after the fix.
    bodies: [&'a str; 2],
    new_test: &'a str,
    skip: &'a str,
    /// What the plan calls the new test, and the runner the old one.
    names: [&'a str; 2],
}

impl Runner<'_> {
    fn texts(&self, body: &str, new_test: &str, skip: &str) -> Vec<(&str, String)> {
        let fill =
            |text: &str| text.replace("BODY", body).replace("NEW", new_test).replace("SKIP", skip);
        self.files.iter().map(|(path, text)| (*path, fill(text))).collect()
    }

    async fn names_the_skipped_test(&self, read_only: &[&str]) {
        let ([old, fixed], [new_name, old_name]) = (self.bodies, self.names);
        let writes = |files: Vec<(&str, String)>| {
            String::from_iter(files.iter().map(|(path, text)| {
                format!("printf %s {} >{path}\n", shlex::try_quote(text).unwrap())
            }))
        };
        let listed = String::from_iter(self.files.iter().map(|(path, _)| format!("- `{path}`\n")));
        let plan = format!(
            "# Files\n{listed}# Acceptance criteria\n- Never negative. Test: `{new_name}`\n"
        );
        let mut planned = self.texts(old, self.new_test, "");
        planned.push((".workspace/plan.md", plan));
        let script = format!(
            "if [ $TOLLGATE_STAGE = plan ]; then {}else {}fi",
            writes(planned),
            writes(self.texts(fixed, self.new_test, self.skip))
        );
        let config = format!(
            "checks = {}\nsandbox.read_only = {}\n[agents.default]\nkind = \"command\"\ncommand = {}",
            json!([self.check]),
            json!(read_only),
            json!(["sh", "-c", script])
        );
        let base = self.texts(old, "", "");
        let mut site =
            shop(&Vec::from_iter(base.iter().map(|(path, it)| (*path, &**it))), &config).await;
        site.set_env(
            "PATH",
            &["PEER_PATH", "PEER_GO", "PATH", "PEER_PYTEST"].map(installed::path).join(":"),
        );

        let ran = site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
        let trials = site.events("delivery.tests_tried").await;
        assert_eq!(trials.len(), 1, "{trials:#?}");
        let trial = &trials[0]["trial"];
        assert_eq!(
            (&trial["named"][0][1]["state"], &trial["is_by_exit_status"]),
            (&json!("fails"), &json!(false)),
            "{trial:#}"
        );
        ran.shows("is open as a draft");
        let proven = format!("Fails without the change, passes with it: `{new_name}`");
        assert_has(
            &pulls(&site)[0],
            &[&proven, &format!("does not announce that: `{old_name}` in")],
        );
    }
}

#[tokio::test]
async fn pytest() {
    let tests = "import pytest\nfrom shop import total\n\n\nSKIPdef test_subtracts():\n    assert total(9, 2) == 7\nNEW";
    Runner {
        check: "pytest -q",
        files: &[("shop.py", "def total(a, b):\n    return BODY\n"), ("test_shop.py", tests)],
        bodies: ["a - b", "0"],
        new_test: "\n\ndef test_stops():\n    assert total(1, 5) == 0\n",
        skip: "@pytest.mark.skip\n",
        names: ["test_shop.py::test_stops", "test_subtracts"],
    }
    .names_the_skipped_test(&[])
    .await;
}

async fn behind_npm(runner: &str) {
    let modules = installed::path("PEER_JS_RUNNERS");
    let manifest = json!({ "scripts": { "test": format!("{modules}/.bin/{runner}") } }).to_string();
    let tests = "const total = require('./shop.cjs')\n\ndescribe('total', () => {\n  itSKIP('subtracts', () => \
                 expect(total(9, 2)).toBe(7))\nNEW})\n";
    Runner {
        check: "npm test",
        files: &[
            ("package.json", &manifest),
            ("shop.cjs", "module.exports = (a, b) => BODY\n"),
            ("shop.test.js", tests),
        ],
        bodies: ["a - b", "0"],
        new_test: "\n  it('stops at zero', () => expect(total(1, 5)).toBe(0))\n",
        skip: ".skip",
        names: ["total > stops at zero", "total > subtracts"],
    }
    .names_the_skipped_test(&[&modules])
    .await;
}

#[tokio::test]
async fn jest() {
    behind_npm("jest").await;
}

#[tokio::test]
async fn vitest() {
    behind_npm("vitest run --globals").await;
}

#[tokio::test]
async fn cargo_with_its_tests_in_the_source_file() {
    let source = "pub fn total(a: i32, b: i32) -> i32 {\n    BODY\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n\
                  SKIP    fn subtracts() {\n        assert_eq!(super::total(9, 2), 7);\n    }\nNEW}\n";
    Runner {
        check: "cargo test -q --offline",
        files: &[("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n"), ("src/lib.rs", source)],
        bodies: ["a - b", "a * b * 0"],
        new_test: "\n    #[test]\n    fn stops() {\n        assert_eq!(super::total(1, 5), 0);\n    }\n",
        skip: "    #[ignore]\n",
        names: ["tests::stops", "tests::subtracts"],
    }
    .names_the_skipped_test(&[])
    .await;
}

#[tokio::test]
async fn go() {
    let tests = "package shop\n\nimport \"testing\"\n\nfunc TestSubtracts(t *testing.T) {\nSKIP\tif Total(9, 2) != 7 {\n\t\tt.Fail()\n\t}\n}\nNEW";
    let source = "package shop\n\nfunc Total(a, b int) int { return BODY }\n";
    Runner {
        check: "go test ./...",
        files: &[("go.mod", "module shop.test/shop\n\ngo 1.22\n"), ("shop.go", source), ("shop_test.go", tests)],
        bodies: ["a - b", "0"],
        new_test: "\nfunc TestStops(t *testing.T) {\n\tif Total(1, 5) != 0 {\n\t\tt.Fail()\n\t}\n}\n",
        skip: "\tt.Skip()\n",
        names: ["TestStops", "TestSubtracts"],
    }
    .names_the_skipped_test(&[])
    .await;
}

#[tokio::test]
async fn gradle() {
    let jars = installed::path("PEER_JUNIT");
    let build = format!(
        "plugins {{ id 'java' }}\ndependencies {{ testImplementation files('{jars}/junit4.jar', '{jars}/hamcrest.jar') }}\n"
    );
    let tests = "import org.junit.*;\n\npublic class ShopTest {\n    SKIP@Test public void subtracts() { \
                 Assert.assertEquals(7, Shop.total(9, 2)); }\nNEW}\n";
    Runner {
        check: "gradle --no-daemon --offline test",
        files: &[
            ("settings.gradle", ""),
            ("build.gradle", &build),
            (
                "src/main/java/Shop.java",
                "class Shop { static int total(int a, int b) { return BODY; } }\n",
            ),
            ("src/test/java/ShopTest.java", tests),
        ],
        bodies: ["a - b", "0"],
        new_test: "\n    @Test public void stops() { Assert.assertEquals(0, Shop.total(1, 5)); }\n",
        skip: "@Ignore ",
        names: ["ShopTest#stops", "subtracts"],
    }
    .names_the_skipped_test(&[&jars])
    .await;
}
