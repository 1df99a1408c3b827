//! The interface `settings`.

use serde_json::Value;

use super::Access;
use mortise_bindings::settings::Host;

impl Host for Access {
    fn get(&mut self, key: String) -> Option<String> {
        if self.call.plugin.manifest().project_setting.as_ref() == Some(&key) {
            return Some(Value::from(self.call.project()?.to_str()?).to_string());
        }
        self.call.plugin.settings.value(&key).map(Value::to_string)
    }

    fn is_given(&mut self, key: String) -> bool {
        self.call.plugin.settings.given(&key).is_some()
    }
}
