//! Submodules and Git LFS in real bubblewrap, against the real `git-lfs`.

use std::fs;

use serde_json::json;
use tollgate_fakes::{GitHub, GitLab, authority, github, gitlab};
use tollgate_rig::Site;

use super::projects::passes;
use super::{BRANCH, pushed, scripted, shop};
use crate::{BINARY, installed};

/// Gives the site a person who has `git-lfs`.
async fn install_git_lfs(site: &mut Site) {
    let path = ["PEER_GIT_LFS", "PEER_PATH", "PATH"].map(installed::path).join(":");
    site.set_env("PATH", &path);
    site.set_env("GIT_SSL_CAINFO", &authority().path().to_string_lossy());
    fs::create_dir_all(site.folder().with_file_name("home")).unwrap();
    let settings = "git lfs install --skip-repo; git config --global user.name Test
        git config --global user.email test@example.invalid";
    sh(site, settings).await;
}

async fn sh(site: &Site, script: &str) -> String {
    site.start_program("sh", &["-ec", script]).finish().await.exits(0).stdout
}

#[tokio::test]
async fn agents_and_checks_have_submodules_and_lfs_content_and_git_lfs_reads_what_is_pushed() {
    let is_clean = r#"test -z "$(git status --porcelain)""#;
    let setup = ["git submodule update --init --recursive", "grep -q Rates rates/table.bin"];
    let checks = [is_clean, "grep -q 'Logo, Rates' logo.bin"];
    let work = "git stash -qu; grep -q Logo logo.bin && git stash pop -q
        echo \"$(cat logo.bin), $(cat rates/table.bin)\" >logo.bin; echo CRITERIA_MET:all";
    let config = format!(
        "setup = {}\nchecks = {}\n[delivery]\nrepair_rounds = 0\n{}",
        json!(setup),
        json!(checks),
        scripted(work)
    );
    let mut site = shop(&[], &config).await;
    install_git_lfs(&mut site).await;
    let history = "git init -q ../rates; cd ../rates; git lfs track '*.bin'; echo Rates >table.bin
        git add .; git commit -qm Start; cd ../shop
        git -c protocol.file.allow=always submodule add ../rates; git submodule deinit -f rates
        git lfs track '*.bin'; echo Logo >logo.bin; git add .gitattributes logo.bin; git commit -qm More";
    sh(&site, history).await;

    site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    let pointer = sh(&site, "echo 'Logo, Rates' | git lfs pointer --file /dev/stdin").await;
    assert_eq!(pushed(&site, "logo.bin").await, pointer);
    let switch = format!("git switch -q {BRANCH}; git lfs fsck >/dev/null; cat logo.bin");
    assert_eq!(sh(&site, &switch).await, "Logo, Rates\n");
}

#[tokio::test]
async fn a_set_up_that_pulls_with_git_lfs_needs_no_network() {
    let checks = ["grep -q Logo logo.bin", r#"test -z "$(git status --porcelain)""#];
    let config = format!(
        "setup = [\"git lfs install && git lfs pull\"]\nchecks = {}\n[repos.sandbox]\nread_only = [{}]\n{}",
        json!(checks),
        json!(installed::path("PEER_GIT_LFS")),
        scripted("echo CRITERIA_MET:all")
    );
    let mut site = shop(&[], &config).await;
    install_git_lfs(&mut site).await;
    sh(&site, "git lfs track '*.bin'; echo Logo >logo.bin; git add .gitattributes logo.bin; git commit -qm More").await;
    passes(&site).await;
}

#[tokio::test]
async fn git_lfs_pushes_to_both_fakes_and_clones_from_them() {
    let (github, gitlab) = (GitHub::start().await, GitLab::start().await);
    let mut site = Site::new(BINARY);
    install_git_lfs(&mut site).await;
    site.commit(&[("README.md", "A shop.\n")]).await;
    let (on_github, on_gitlab) = (github.repo("acme/shop"), gitlab.repo("acme/shop"));
    on_github.import(&site.folder());
    on_gitlab.import(&site.folder());
    sh(&site, "git lfs track '*.bin'; echo Logo >logo.bin; git add .; git commit -qm More").await;
    for (url, token) in
        [(on_github.clone_url(), github::TOKEN), (on_gitlab.clone_url(), gitlab::TOKEN)]
    {
        let url = url.replacen("://", &format!("://token:{token}@"), 1);
        let script =
            format!("git push -q {url} develop; rm -rf ../copy; git clone -q {url} ../copy");
        sh(&site, &script).await;
        assert_eq!(sh(&site, "cat ../copy/logo.bin").await, "Logo\n");
    }
    assert_eq!([github.violations(), gitlab.violations()].concat(), [""; 0]);
}
