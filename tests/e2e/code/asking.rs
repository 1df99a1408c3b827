//! Scripts that ask the user or the client's model.

use serde_json::json;

use crate::support::{Client, Era, Person, Sandbox, assert_contains};

const ASK: &str = "elicit('Who?', {type: 'object', properties: {name: {type: 'string'}}})";

async fn connect(
    sandbox: &Sandbox,
    era: Era,
    variables: &[(&str, &str)],
) -> (Client<Person>, Person) {
    let (mut command, person) = (sandbox.command(&["serve"]), Person::default());
    command.envs(variables.iter().copied());
    (Client::with_handler(person.clone(), command, era).await, person)
}

#[tokio::test]
async fn a_script_that_asks_does_not_repeat_its_writes() {
    let script = format!(
        "const before = readMemory('active-task.md');
         const stamp = `${{before}} ${{Date.now()}} ${{Math.random()}}`;
         writeMemory('active-task.md', stamp, 'append');
         const first = {ASK}.content.name;
         writeMemory('active-task.md', first + new Date().toISOString().slice(-1), 'append');
         return [stamp, {ASK}.action];"
    );
    for era in Era::BOTH {
        let sandbox = Sandbox::new();
        let (client, person) = connect(
            &sandbox,
            era,
            &[("OPENGROK_ENABLE_MEMORY_TOOLS", "true"), ("OPENGROK_MEMORY_BANK_DIR", "~/bank")],
        )
        .await;
        let result = client.evaluate(&script).await;
        let stamp = result[0].as_str().unwrap();
        assert!(stamp.starts_with("null ") && result[1] == "accept", "{result}");
        let saved = std::fs::read_to_string(sandbox.path("bank/active-task.md"));
        assert_eq!(saved.unwrap(), format!("{stamp}\nAdaZ"));
        assert_eq!(person.heard().len(), 2);
    }
}

#[tokio::test]
async fn where_nobody_can_be_asked_a_script_goes_on() {
    let (sandbox, script) = (Sandbox::new(), format!("return [{ASK}, sample('Hi')]"));
    let nothing = json!([{"action": "cancel"}, null]);
    for era in Era::BOTH {
        assert_eq!(sandbox.serve(era, &[]).await.evaluate(&script).await, nothing);
        let (client, person) =
            connect(&sandbox, era, &[("OPENGROK_ENABLE_ELICITATION", "false")]).await;
        assert_eq!(client.evaluate(&script).await, nothing);
        assert!(!client.fail("null.a").await.contains("Suggestion") && person.heard().is_empty());
    }
    let (client, _) = connect(&sandbox, Era::Modern, &[]).await;
    assert_contains(
        client.run("return elicit('Who?', 7).action").await,
        "cancel\n\nConsole:\nelicit: the question is malformed",
    );
}

#[tokio::test]
async fn with_sampling_on_a_script_and_a_failure_can_ask_the_model() {
    let sandbox = Sandbox::new();
    let variables = [("OPENGROK_ENABLE_SAMPLING", "true"), ("OPENGROK_SAMPLING_MODEL", "small")];
    for era in Era::BOTH {
        let (client, person) = connect(&sandbox, era, &variables).await;
        assert_eq!(
            client.run("return sample('Hi', {maxTokens: 9, systemPrompt: 'Be brief'})").await,
            "Try this"
        );
        let asked = &person.heard()[0];
        assert_eq!((&asked["maxTokens"], &asked["systemPrompt"]), (&json!(9), &json!("Be brief")));
        assert_eq!(asked["modelPreferences"]["hints"][0]["name"], "small");
        assert!(client.fail("null.a").await.ends_with("\n\nSuggestion: Try this"));
    }
}

#[tokio::test]
async fn a_question_after_more_than_can_be_replayed_is_not_asked() {
    let sandbox = Sandbox::with_probe("");
    let script = format!("tools.probe({{steps: [{{output_kb: 4200}}]}}); return {ASK}.action");
    let (stateless, _) = connect(&sandbox, Era::Modern, &[]).await;
    assert_contains(
        stateless.run(&script).await,
        "cancel\n\nConsole:\nelicit: this client cannot be asked after more than 4 MiB",
    );
    assert_eq!(connect(&sandbox, Era::Legacy, &[]).await.0.run(&script).await, "accept");
}
