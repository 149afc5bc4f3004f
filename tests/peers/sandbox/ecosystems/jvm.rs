use std::fs;

use super::Project;
use crate::sandbox::packages::{PARENT, pom};

const GREETING: &str = r#"java.nio.file.Files.readString(java.nio.file.Path.of("greeting.txt"))"#;

#[tokio::test]
async fn gradle() {
    let build = "plugins { id 'java' }
        repositories { mavenCentral() }
        configurations { words }
        dependencies { words 'shop:word:1@txt' }
        test.dependsOn tasks.register('greets', JavaExec) {
            classpath = sourceSets.main.runtimeClasspath
            mainClass = 'Shop'
            args configurations.words.singleFile.text
        }";
    let source = format!(
        "class Shop {{ public static void main(String[] words) throws Exception {{
            System.exit(words[0].equals({GREETING}.trim()) ? 0 : 1);
        }} }}"
    );
    let files =
        [("settings.gradle", ""), ("build.gradle", build), ("src/main/java/Shop.java", &source)];
    let project = Project::with(&files).await;
    project.registry.hold("/maven2/shop/word/1/word-1.pom", pom(&PARENT.replace("parent", "word")));
    project.registry.hold("/maven2/shop/word/1/word-1.txt", "Hello");
    project.passes(&["gradle --no-daemon test"]).await;
}

/// Maven's own plug-ins are not at hand, so the test is a plug-in of ours.
#[tokio::test]
async fn maven() {
    let plugin = PARENT.replace("parent", "greets");
    let project = Project::with(&[(
        "pom.xml",
        &pom(&format!(
            "{PARENT}<build><plugins><plugin>{plugin}<executions><execution><phase>test</phase>\
             <goals><goal>test</goal></goals></execution></executions></plugin></plugins></build>"
        )),
    )])
    .await;
    let source = format!(
        r#"public class Greets extends org.apache.maven.plugin.AbstractMojo {{
            public void execute() {{
                if (Boolean.getBoolean("maven.test.skip")) return;
                try {{ if ({GREETING}.equals("Hello\n")) return; }} catch (Exception none) {{}}
                throw new IllegalStateException("It does not greet.");
            }}
        }}"#
    );
    let descriptor = format!(
        "<plugin>{plugin}<goalPrefix>greets</goalPrefix><mojos><mojo><goal>test</goal>\
         <implementation>Greets</implementation><language>java</language>\
         <instantiationStrategy>per-lookup</instantiationStrategy></mojo></mojos></plugin>"
    );
    project.site.write("../plugin/Greets.java", source);
    project.site.write("../plugin/META-INF/maven/plugin.xml", descriptor);
    let libraries = r#""$(dirname "$(realpath "$(command -v mvn)")")/../lib/*""#;
    let build = format!("cd ../plugin; javac -cp {libraries} Greets.java; jar cf ../plugin.jar .");
    project.run(&build).await;
    let jar = fs::read(project.site.folder().join("../plugin.jar")).unwrap();
    project.registry.hold("/maven2/shop/greets/1/greets-1.jar", jar);
    project.registry.hold("/maven2/shop/greets/1/greets-1.pom", pom(&plugin));

    project.passes(&["mvn -B test"]).await;
    // The set-up has fetched it, so the checks did not have to.
    assert_eq!(project.registry.asked().iter().filter(|path| path.ends_with(".jar")).count(), 1);
}
