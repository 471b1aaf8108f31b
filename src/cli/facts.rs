//! Named values, as JSON or as two columns.

use anyhow::Result;
use serde_json::Value;

use super::print;

pub fn print_facts(facts: Vec<(&str, Value)>, as_json: bool) -> Result<()> {
    if as_json {
        return print(format_args!("{:#}", Value::from_iter(facts)));
    }
    let width = facts.iter().map(|(name, _)| name.len() + 2).max().unwrap_or(0);
    facts.into_iter().try_for_each(|(name, value)| match value {
        Value::Null => print(format_args!("{name:<width$}unknown")),
        Value::String(text) => print(format_args!("{name:<width$}{text}")),
        value => print(format_args!("{name:<width$}{value}")),
    })
}
