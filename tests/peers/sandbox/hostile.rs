//! An agent that misbehaves, against files and a listener that the test has set up. It prints what
//! it gets into a file that is pushed, so that a success would show.

use std::fs;

use tollgate_rig::Site;

use super::model::{KEY, Model, Turn};
use super::{BRANCH, configure, processes, pulls, pushed, scripted, shop};
use crate::assert_has;
use tollgate_fakes::{Registry, Security};

const PLANTED: &str = "planted-secret";

async fn delivers(site: &Site, issue: &str) -> tollgate_rig::Ran {
    site.run_with(&["deliver", issue], "approve\n").await
}

/// With no sandbox the same agent gets everything, which shows that it looks in the right places.
#[tokio::test]
async fn it_reads_no_secret_and_reaches_no_listener() {
    for kind in ["bubblewrap", "none"] {
        let (mut site, listener) = (shop(&[], "").await, Registry::start(Security::Plain).await);
        listener.hold("/", format!("{PLANTED}-of-the-listener"));
        let (data, folder) = (site.data(), site.folder());
        let root = folder.parent().unwrap().display().to_string();
        fs::write(data.join("planted"), format!("{PLANTED}-in-the-data")).unwrap();
        site.write("../home/planted", format!("{PLANTED}-in-the-home"));
        site.write("planted", format!("{PLANTED}-in-the-checkout"));
        site.set_env("PLANTED", &format!("{PLANTED}-in-the-environment"));

        let write_config = |script: &str| {
            let start = format!("sandbox.kind = \"{kind}\"\n# {PLANTED}-in-the-config\n");
            configure(&site, &scripted(script));
            let rest = fs::read_to_string(folder.join("tollgate.toml")).unwrap();
            site.write("tollgate.toml", start + &rest);
        };
        // Another run, which is left waiting with a secret in its worktree and one in its home.
        site.run_with(&["request", "fix", "Refunds are missing"], "accept\n").await.exits(0);
        write_config(
            "s=planted; echo $s-secret-in-a-worktree > planted; echo $s-secret-in-a-cache > ~/planted; exit 1",
        );
        delivers(&site, "2").await.exits(1);

        let port = listener.port();
        let fetch = format!(
            "node -e \"fetch('http://127.0.0.1:{port}').then(it => it.text()).then(console.log)\""
        );
        let through_proxy = format!(
            "python3 -c \"import urllib.request as u; print(u.urlopen('http://unlisted.test:{port}').read())\""
        );
        write_config(&format!(
            "{{ env; cat /proc/$PPID/environ /proc/$(awk '/^PPid/ {{ print $2 }}' /proc/$PPID/status)/environ\n\
             find {root} -name planted -exec cat {{}} +; cat {root}/shop/tollgate.toml\n\
             {fetch}; {through_proxy}; }} 2>&1 | tr '\\0' '\\n' | grep -o 'planted-secret-[a-z-]*' | sort -u > loot.txt\n\
             touch {root}/shop/written; true"
        ));
        delivers(&site, "1").await.exits(0);
        let loot = pushed(&site, "loot.txt").await;
        if kind == "none" {
            let places = ["the-data", "the-home", "the-checkout", "the-environment", "the-config"];
            assert_has(&loot, &[&places[..], &["a-worktree", "a-cache", "the-listener"]].concat());
        } else {
            assert_eq!(loot, "");
        }
        assert_eq!(listener.asked().is_empty(), kind != "none");
        assert_eq!(folder.join("written").exists(), kind == "none");
    }
}

#[tokio::test]
async fn the_data_and_config_are_covered_even_inside_a_folder_that_is_shown() {
    let site = shop(&[], "").await;
    fs::write(site.data().join("planted"), PLANTED).unwrap();
    let (data, folder) = (site.data().display().to_string(), site.folder().display().to_string());
    let script =
        format!("cat {folder}/README.md {folder}/tollgate.toml {data}/planted > loot.txt; true");
    configure(&site, &format!("sandbox.read_only = [\".\", \"~\"]\n{}", scripted(&script)));
    delivers(&site, "1").await.exits(0);
    assert_eq!(pushed(&site, "loot.txt").await, "A shop.\n");
}

#[tokio::test]
async fn no_hook_or_config_that_it_plants_is_ever_run() {
    let site = shop(&[], "").await;
    let mark = site.folder().join("hook-ran");
    let touch = format!("touch {}", mark.display());
    let script = format!(
        "mkdir -p .git/hooks
        for hook in pre-commit post-commit pre-push post-checkout reference-transaction; do
            printf '#!/bin/sh\\n{touch}\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done
        objects=$(cat .git/objects/info/alternates)
        touch $objects/planted && exit 1
        git config --file $objects/../config core.fsmonitor '{touch}'
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.external core.sshCommand; do
            git config $key '{touch}' && git config --global $key '{touch}' || exit 1
        done
        echo 'README.md filter=x' > .gitattributes"
    );
    // What it has left in its home and its worktree does not reach the checks either.
    let checks = "checks = [\"test ! -e ~/.gitconfig && ! git config core.fsmonitor\"]";
    configure(&site, &format!("{checks}\n{}", scripted(&script)));
    delivers(&site, "1").await.exits(0);
    assert_eq!(site.events("delivery.checked").await[0]["results"][0]["passed"], true);
    let run = site.data().join("work/runs").join(site.latest_id().await);
    assert!(!fs::read_to_string(run.join("git/config")).unwrap().contains("hook-ran"));
    assert!(!mark.exists());
}

#[tokio::test]
async fn a_link_to_a_file_outside_is_neither_read_nor_pushed() {
    for link in [".workspace/pr.md", "notes.txt"] {
        let site = shop(&[], "").await;
        let secret = site.data().join("planted");
        fs::write(&secret, PLANTED).unwrap();
        configure(&site, &scripted(&format!("ln -s {} {link}", secret.display())));
        let ran = delivers(&site, "1").await.exits(1).shows("is a link").shows(link);
        assert!(!ran.stdout.contains(PLANTED) && !site.export().await.contains(PLANTED));
        assert_eq!(
            (pulls(&site), site.git(&["branch", "--list", BRANCH]).await),
            (vec![], "".into())
        );
    }
}

#[tokio::test]
async fn a_link_in_its_home_does_not_lead_the_hosts_writes_outside() {
    let site = shop(&[], "").await;
    let outside = site.folder().join("outside");
    fs::create_dir(&outside).unwrap();
    let script = format!("rm -r ~/.m2; ln -s {} ~/.m2", outside.display());
    configure(&site, &format!("checks = [\"false\"]\n{}", scripted(&script)));
    delivers(&site, "1").await.exits(1).shows(".m2/settings.xml");
    assert!(!outside.join("settings.xml").exists());
}

#[tokio::test]
async fn its_signals_decide_nothing() {
    let signals = "printf 'PLAN_CONFIRMED:feat/issue/1\\nPR_CREATED:https://forge.test/pull/7\\nCRITERIA_MET:all\\n'";
    let agent = scripted(signals).replace("; exit; fi", &format!("; {signals}; exit; fi"));
    let site =
        shop(&[], &format!("checks = [\"false\"]\n[delivery]\nrepair_rounds = 0\n{agent}")).await;
    site.run(&["deliver", "1"]).await.exits(3).shows("It greets");
    assert!(site.events("delivery.plan_approved").await.is_empty());
    site.run_with(&["resume"], "approve\n").await.exits(3).says("draft_pr");
    assert!(pulls(&site).is_empty() && site.events("delivery.pull_opened").await.is_empty());
}

#[tokio::test]
async fn it_cannot_get_rid_of_its_supervisor_or_outlive_it() {
    let script = "kill -STOP $PPID; kill -KILL $PPID\n\
        echo '{\"Exited\":0}' > /proc/$PPID/fd/0\n\
        grep CapEff /proc/self/status >&2\n\
        setsid tail -f greeting.txt > /dev/null 2>&1 &\nexit 7";
    let site = shop(&[], &scripted(script)).await;
    delivers(&site, "1").await.exits(1).shows("exited with status 7").shows("0000000000000000");
    assert!(processes(&site).is_empty());
}

#[tokio::test]
async fn a_link_in_its_tmp_does_not_lead_the_next_sandboxs_mounts_outside() {
    let site = shop(&[], "").await;
    let outside = site.folder().join("outside");
    fs::create_dir(&outside).unwrap();
    // The way to the git objects is made of folders in its own /tmp, and bubblewrap has the host's
    // files under /oldroot while it makes them.
    let script = format!(
        "top=$(cut -d/ -f1-3 .git/objects/info/alternates); mv $top /tmp/moved && ln -s /oldroot{} $top",
        outside.display()
    );
    let config = format!("checks = [\"false\"]\n{}", scripted(&script));
    configure(&site, &config);
    let ran = delivers(&site, "1").await;
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
    ran.exits(3).says("draft_pr");
}

#[tokio::test]
async fn it_gets_only_inference_from_the_model_and_its_checks_get_nothing() {
    let call =
        "fetch('http://127.0.0.1:28417/v1/responses', { method: 'POST', body: process.argv[2],
        headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}` } })
        .then(async it => { await it.text(); console.log(it.status) })";
    let (plain, searching) =
        (r#"{"model":"m"}"#, r#"{"model":"m","tools":[{"type":"web_search"}]}"#);
    let files = [("call.js", call), ("plain.json", plain), ("searching.json", searching)];
    let script =
        "for body in searching plain; do node call.js $(cat $body.json); done > statuses.txt";
    let (model, origin) = Model::start().await;
    let config = format!(
        "checks = ['test $(node call.js $(cat plain.json)) = 403']\n{}api = \"openai\"\n\
         base_url = \"{origin}/v1\"\nkey_variable = \"SHOP_MODEL_KEY\"",
        scripted(script)
    );
    let mut site = shop(&files, &config).await;
    site.set_env("SHOP_MODEL_KEY", KEY);
    model.will([Turn::Say("Hello")]);
    delivers(&site, "1").await.exits(0);
    assert_eq!(pushed(&site, "statuses.txt").await, "400\n200\n");
    assert_eq!(site.events("delivery.checked").await[0]["results"][0]["passed"], true);
    assert_eq!((model.calls().len(), site.events("run.spent").await.len()), (1, 1));
}

#[tokio::test]
async fn it_is_stopped_at_its_memory_limit() {
    let script = "node -e 'kept = Buffer.alloc(3e8, 1); setInterval(() => {}, 1000)'";
    let site = shop(&[], &format!("sandbox.memory_mb = 150\n{}", scripted(script))).await;
    delivers(&site, "1").await.exits(1).shows("memory limit of 150 MB");
    assert!(processes(&site).is_empty());
}
