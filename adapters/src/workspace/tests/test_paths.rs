use tollgate_workflows::delivery::RiskPolicy;

use super::*;

#[tokio::test]
async fn a_folder_named_test_holds_source_where_the_layout_says_so() {
    let source = [
        ".github/actions/test/run.js",
        "src/app/level/test/page.tsx",
        "src/main/java/com/example/test/Total.java",
        "src/pages/test/Result.vue",
        "web/test/client.py",
    ];
    let tests = [
        "app/src/test/java/com/example/test/Shop.java",
        "shop/test/factories.py",
        "src/app/level/test/page.test.tsx",
        "src/test/resources/src/main/test/A.java",
        "src/test/setup.ts",
        "test/total.js",
    ];
    let world = World::new();
    let packages = ["web", "web/test", "shop", "shop/test"].map(|it| format!("{it}/__init__.py"));
    write(&world.person, &packages.each_ref().map(|it| (it.as_str(), "")));
    world.publish("develop", &[("shop/test/test_total.py", "")]);
    let run = world.run().await;
    write(&run.tree, &Vec::from_iter(source.iter().chain(&tests).map(|it| (*it, "new\n"))));
    let taken = async |more: &[&'static str]| {
        let patterns = test_files(RiskPolicy::built_in_tests().chain(more.iter().copied()));
        let written = run.open().await.written_tests(&patterns.unwrap()).await.unwrap().unwrap();
        Vec::from_iter(written.into_iter().map(|it| it.path))
    };
    assert_eq!(taken(&[]).await, tests);
    assert_eq!(taken(&["web/test"]).await, [&tests[..], &["web/test/client.py"]].concat());
}
