//! A pipeline's script, against a file and a listener that the test has set up.

use std::fs;

use super::{configure, shop};
use tollgate_fakes::{Registry, Security};

/// With no sandbox the same script gets both, which shows that it looks in the right places.
#[tokio::test]
async fn a_script_sees_neither_the_data_folder_nor_the_network() {
    for (kind, loot) in [("bubblewrap", ""), ("none", "data network ")] {
        let (site, listener) = (shop(&[], "").await, Registry::start(Security::Plain).await);
        listener.hold("/", "network".to_owned());
        fs::write(site.data().join("planted"), "data\n").unwrap();
        configure(&site, "");
        let config = fs::read_to_string(site.folder().join("tollgate.toml")).unwrap();
        site.write("tollgate.toml", format!("sandbox.kind = \"{kind}\"\n{config}"));
        let script = format!(
            r#"after = "start"
            body = "script"
            env = {{ DATA = {:?}, PORT = "{}" }}
            run = '''echo $(cat "$DATA/planted"; node -e "fetch('http://127.0.0.1:$PORT').then(it => it.text()).then(console.log)"; ls)'''"#,
            site.data(),
            listener.port()
        );
        let template = format!(
            r#"[worktrees.main]
            [steps.start]
            kind = "trigger"
            on = "manual"
            [steps.alone]
            {script}
            [steps.inside]
            worktree = "main"
            {script}
            [steps.done]
            kind = "terminal"
            after = ["alone", "inside"]
            result = ["{{{{ alone }}}}", "{{{{ inside }}}}"]"#
        );
        site.write("pipelines/look.toml", template);
        let ran = site.run(&["pipeline", "run", "look", "--json"]).await.exits(0);
        assert_eq!(
            ran.json()["result"],
            serde_json::json!([loot.trim(), format!("{loot}README.md")])
        );
        assert_eq!(listener.asked().is_empty(), kind != "none");
    }
}
