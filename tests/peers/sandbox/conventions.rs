//! Our commits before the real commitlint, and before git with OpenSSH and GnuPG.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use tollgate_rig::Site;

use super::{BRANCH, pulls, pushed, scripted, shop};
use crate::installed;

const LINT_CONFIG: &str = "module.exports = { extends: ['@commitlint/config-conventional'] };\n";

fn local_file(site: &Site, path: &str) -> PathBuf {
    fs::read_dir(site.data().join("repos")).unwrap().next().unwrap().unwrap().path().join(path)
}

async fn shell(site: &Site, script: &str) -> String {
    site.start_program("sh", &["-ec", script]).finish().await.exits(0).stdout
}

/// Lints every commit that the base lacks, and gives their subjects.
async fn linted_subjects(site: &Site) -> Vec<String> {
    symlink(installed::path("PEER_COMMITLINT"), site.folder().join("node_modules")).unwrap();
    // One branch with all the messages, so that Node starts only once.
    let script = "git log --reverse --format=%H --branches --not develop >commits\n\
                  tip=develop; for it in $(cat commits); do\n\
                  tip=$(git log -1 --format=%B $it | git -c user.name=a -c user.email=a@b.test commit-tree -p $tip develop^{tree})\n\
                  done\n\
                  node_modules/.bin/commitlint --strict --from develop --to $tip >&2\n\
                  git log --reverse --format=%s develop..$tip";
    shell(site, script).await.lines().map(String::from).collect()
}

#[tokio::test]
async fn every_subject_of_the_hosts_passes_commitlint_in_both_languages() {
    let long = "Greet Every Customer By Name And Title ".repeat(5);
    for (language, titles) in [
        ("en", ["docs(api): README says Hello.", "[Bug] #1 greets TWICE", &long]),
        (
            "ko",
            [
                "[버그] API가 두 번 인사합니다.",
                "OrderService 인사",
                &"고객에게 인사하기 🎉 ".repeat(15),
            ],
        ),
    ] {
        let agent = scripted("echo $TOLLGATE_STAGE >>README.md");
        let config = format!("language = \"{language}\"\nchecks = [\"true\"]\n{agent}");
        let site = shop(&[("commitlint.config.js", LINT_CONFIG)], &config).await;
        for (number, title) in ["11", "21", "31"].into_iter().zip(titles) {
            let issue = format!("+++\ntitle = \"{title}\"\n+++\n\nGreet.\n");
            fs::write(local_file(&site, &format!("issues/{number}.md")), issue).unwrap();
            site.run_with(&["deliver", number], "approve\n").await.exits(0);
        }
        let pull = OpenOptions::new().append(true).open(local_file(&site, "pulls/32.md"));
        writeln!(pull.unwrap(), "Say it in the README too.").unwrap();
        site.run(&["resume", &site.latest_id().await]).await.exits(0);
        let subjects = linted_subjects(&site).await;
        assert_eq!(subjects.len(), 4, "{subjects:?}");
        assert!(
            subjects.iter().any(|it| it.starts_with("fix: ") && it.contains("README.md")),
            "{subjects:?}"
        );
    }
}

#[tokio::test]
async fn what_the_host_makes_of_a_proposal_passes_the_teams_own_config() {
    let lint_config = "const scopes = ['api', 'greeting'];\nmodule.exports = {\n\
                       extends: ['@commitlint/config-conventional'],\n\
                       rules: { 'scope-enum': [2, 'always', scopes], 'scope-empty': [2, 'never'] } };\n";
    let agent = scripted(
        "echo 'feat(web): Greet.' >.workspace/commit.txt; echo 'feat(web): greet' >.workspace/title.txt",
    );
    let config = format!(
        "checks = [\"true\"]\npulls = {{ labels = [\"bot\"], reviewers = [\"kim\"] }}\n{agent}"
    );
    let site = shop(&[("commitlint.config.js", lint_config)], &config).await;
    let ran = site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    ran.shows("A scope must be one of").shows("must not end with a full stop");
    assert_eq!(linted_subjects(&site).await, ["feat(greeting): greet the customer"]);
    let pull = pulls(&site).remove(0);
    assert!(
        pull.contains("labels = [\"bot\"]") && pull.contains("reviewers = [\"kim\"]"),
        "{pull}"
    );
}

/// The script makes `../keys/key`. Gives what git says of the commit's signature.
async fn signed_with(script: &str) -> String {
    let site = shop(&[], "").await;
    let keys = site.folder().with_file_name("keys").display().to_string();
    let gnupg = format!("export GNUPGHOME={keys}/home; trap 'gpgconf --kill all' EXIT");
    shell(&site, &format!("mkdir -p -m 700 {keys}/home; cd {keys}; {gnupg}\n{script}")).await;
    let agent = scripted(&format!("cat {keys}/key >>greeting.txt || true"));
    let settings =
        format!("commits.signing_key = \"../keys/key\"\nsandbox.read_only = [\"{keys}\"]");
    super::configure(&site, &format!("checks = [\"true\"]\n{settings}\n{agent}"));
    site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    assert_eq!(pushed(&site, "greeting.txt").await, "Hello\n", "the sandbox cannot read the key");

    let verify = format!("git -c gpg.ssh.allowedSignersFile={keys}/allowed verify-commit");
    let script = format!(
        "{gnupg}\necho \"tollgate@localhost $(cat {keys}/key.pub)\" >{keys}/allowed\n{verify} {BRANCH} 2>&1\n\
         forged=$(git cat-file commit {BRANCH} | sed 's/^tollgate-run ./&0/' | git hash-object -t commit -w --stdin)\n\
         if {verify} $forged; then exit 1; fi"
    );
    shell(&site, &script).await
}

#[tokio::test]
async fn git_verifies_a_signature_by_each_kind_of_ssh_key() {
    let kinds = ["ed25519", "rsa -b 2048 -m PEM", "ecdsa -b 384 -m PKCS8"];
    let scripts = kinds.map(|kind| format!("ssh-keygen -q -N '' -f key -t {kind}"));
    let saved_on_windows =
        "ssh-keygen -q -N '' -f key -t ed25519; sed -i 's/$/\\r/' key; chmod 644 key";
    for script in scripts.iter().map(String::as_str).chain([saved_on_windows]) {
        let said = signed_with(script).await;
        assert!(said.contains("Good \"git\" signature for tollgate@localhost"), "{script}: {said}");
    }
}

#[tokio::test]
async fn git_verifies_a_signature_by_each_kind_of_openpgp_key() {
    let gpg = "gpg --batch --quiet --pinentry-mode loopback --passphrase ''";
    for kind in ["future-default default", "rsa2048 sign"] {
        let script = format!(
            "{gpg} --quick-generate-key 'Bot <tollgate@localhost>' {kind}\n\
             {gpg} --armor --export-secret-keys >key; touch key.pub"
        );
        let said = signed_with(&script).await;
        assert!(
            said.contains("Good signature from \"Bot <tollgate@localhost>\""),
            "{kind}: {said}"
        );
    }
}

#[tokio::test]
async fn a_key_with_a_passphrase_stops_the_run_before_its_agent() {
    let site = shop(&[], &format!("commits.signing_key = \"../key\"\n{}", scripted(""))).await;
    shell(&site, "ssh-keygen -q -N secret -f ../key -t ed25519").await;
    let ran = site.run(&["deliver", "1"]).await;
    crate::assert_has(&(ran.stdout + &ran.stderr), &["Use a key without a passphrase"]);
    assert!(site.events("delivery.prepared").await.is_empty());
}
