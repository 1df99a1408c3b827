use mortise_sdk::{Error, Plugin, Result, Tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greet {
    /// Whom to greet.
    name: String,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Greeting {
    text: String,
}

fn greet(arguments: Greet) -> Result<Greeting> {
    if arguments.name.is_empty() {
        return Err(Error::invalid("`name` is empty; say whom to greet"));
    }
    Ok(Greeting { text: format!("Hello, {}", arguments.name) })
}

pub fn plugin() -> Plugin {
    Plugin::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
        .tool(Tool::new("my_plugin_greet", "Greets one person.", greet).read_only())
}

mortise_sdk::export_tools!(plugin);

#[cfg(test)]
mod tests {
    use mortise_sdk::testing::{Host, json};

    // The host is in memory. It can also have files, settings, servers and other plugins' tools.
    #[test]
    fn it_greets_by_name() {
        let host = Host::new(super::plugin());
        let greeting = host.call("my_plugin_greet", json!({"name": "Ada"})).unwrap();
        assert_eq!(greeting["text"], "Hello, Ada");
    }
}
