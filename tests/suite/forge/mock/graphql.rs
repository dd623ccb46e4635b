//! Running a GraphQL query, as GitHub does, over objects that are JSON.
//!
//! An object has its type in `__typename`. A connection is an object with all of its `nodes`, which
//! are paged here. A field whose value is `{"error": TYPE}` fails, as one does when a forge gives up
//! on a part of a query.

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection};
use serde_json::{Map, Value, json};

type Selections<'a> = ast::SelectionSet<'a, &'a str>;

/// The value of an object's field for some arguments, or nothing to take it from the object.
type Resolver<'a> = &'a mut dyn FnMut(&Value, &str, &Value) -> Option<Value>;

pub struct Answer {
    pub body: Value,
    /// What was wrong with the query, or what the mock lacks.
    pub complaints: Vec<String>,
}

pub fn connection(nodes: impl IntoIterator<Item = Value>) -> Value {
    json!({"nodes": nodes.into_iter().collect::<Vec<_>>()})
}

pub fn failure(kind: &str, message: &str) -> Value {
    json!({"error": kind, "message": message})
}

struct Execution<'a> {
    resolve: Resolver<'a>,
    variables: &'a Value,
    fragments: Vec<&'a ast::FragmentDefinition<'a, &'a str>>,
    path: Vec<Value>,
    errors: Vec<Value>,
    complaints: Vec<String>,
}

/// Answers a request's `body`.
pub fn execute(body: &Value, resolve: Resolver<'_>) -> Answer {
    let document = match ast::parse_query::<&str>(body["query"].as_str().unwrap_or_default()) {
        Ok(document) => document,
        Err(error) => {
            let body = json!({"errors": [{"message": error.to_string()}]});
            return Answer { body, complaints: vec![error.to_string()] };
        }
    };
    let mut execution = Execution {
        resolve,
        variables: &body["variables"],
        fragments: Vec::new(),
        path: Vec::new(),
        errors: Vec::new(),
        complaints: Vec::new(),
    };
    let mut operation = None;
    for definition in &document.definitions {
        match definition {
            Definition::Fragment(fragment) => execution.fragments.push(fragment),
            Definition::Operation(OperationDefinition::SelectionSet(set)) => operation = Some(set),
            Definition::Operation(OperationDefinition::Query(query)) => {
                operation = Some(&query.selection_set);
            }
            Definition::Operation(OperationDefinition::Mutation(mutation)) => {
                operation = Some(&mutation.selection_set);
            }
            Definition::Operation(_) => execution.complaints.push("it is a subscription".into()),
        }
    }
    let root = json!({"__typename": "Root"});
    let mut body = json!({"data": operation.map(|set| execution.complete(&root, set))});
    if !execution.errors.is_empty() {
        body["errors"] = execution.errors.into();
    }
    Answer { body, complaints: execution.complaints }
}

impl<'a> Execution<'a> {
    fn complete(&mut self, value: &Value, set: &'a Selections<'a>) -> Value {
        match value {
            Value::Object(fields) if fields.contains_key("error") => {
                let error =
                    json!({"type": value["error"], "path": self.path, "message": value["message"]});
                self.errors.push(error);
                Value::Null
            }
            Value::Object(_) => {
                let mut result = Map::new();
                self.select(value, set, &mut result);
                result.into()
            }
            Value::Array(items) => {
                let each = items.iter().enumerate();
                each.map(|(index, item)| self.complete_at(index.into(), item, set)).collect()
            }
            scalar => scalar.clone(),
        }
    }

    fn complete_at(&mut self, step: Value, value: &Value, set: &'a Selections<'a>) -> Value {
        self.path.push(step);
        let value = self.complete(value, set);
        self.path.pop();
        value
    }

    fn select(&mut self, object: &Value, set: &'a Selections<'a>, result: &mut Map<String, Value>) {
        let applies = |ast::TypeCondition::On(name): &ast::TypeCondition<'a, &'a str>| {
            object["__typename"] == *name
        };
        for selection in &set.items {
            match selection {
                Selection::Field(field) => {
                    let key = field.alias.unwrap_or(field.name);
                    let value = self.field(object, field);
                    let value = self.complete_at(key.into(), &value, &field.selection_set);
                    merge(result.entry(key).or_insert(Value::Null), value);
                }
                Selection::InlineFragment(fragment) => {
                    if fragment.type_condition.as_ref().is_none_or(applies) {
                        self.select(object, &fragment.selection_set, result);
                    }
                }
                Selection::FragmentSpread(spread) => {
                    let mut fragments = self.fragments.iter().copied();
                    let fragment = fragments.find(|it| it.name == spread.fragment_name).unwrap();
                    if applies(&fragment.type_condition) {
                        self.select(object, &fragment.selection_set, result);
                    }
                }
            }
        }
    }

    fn field(&mut self, object: &Value, field: &'a ast::Field<'a, &'a str>) -> Value {
        let arguments = field.arguments.iter().map(|(name, value)| (*name, self.argument(value)));
        let arguments: Value = arguments.collect();
        let name = field.name;
        let value = (self.resolve)(object, name, &arguments).or_else(|| object.get(name).cloned());
        let Some(value) = value else {
            self.complaints
                .push(format!("the mock has no field {name} of {}", object["__typename"]));
            return Value::Null;
        };
        let Some(nodes) = value["nodes"].as_array() else { return value };
        let size = arguments["first"].as_u64().or(arguments["last"].as_u64());
        let lists_nodes = field.selection_set.items.iter().any(
            |it| matches!(it, Selection::Field(field) if ["nodes", "edges"].contains(&field.name)),
        );
        if lists_nodes && size.is_none_or(|size| size > 100) {
            self.complaints.push(format!("{name} needs `first` or `last`, of at most 100"));
        }
        page(nodes, &arguments, size.unwrap_or(100).min(100) as usize)
    }

    fn argument(&self, value: &ast::Value<'a, &'a str>) -> Value {
        match value {
            ast::Value::Variable(name) => self.variables[*name].clone(),
            ast::Value::Int(number) => number.as_i64().into(),
            ast::Value::Float(number) => (*number).into(),
            ast::Value::String(text) => text.as_str().into(),
            ast::Value::Boolean(flag) => (*flag).into(),
            ast::Value::Null => Value::Null,
            ast::Value::Enum(name) => (*name).into(),
            ast::Value::List(items) => items.iter().map(|item| self.argument(item)).collect(),
            ast::Value::Object(fields) => {
                fields.iter().map(|(name, value)| (*name, self.argument(value))).collect()
            }
        }
    }
}

/// A field may be selected twice, with other fields of its own each time.
fn merge(into: &mut Value, value: Value) {
    match (into, value) {
        (Value::Object(into), Value::Object(fields)) => {
            for (key, value) in fields {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(into), Value::Array(items)) => {
            into.iter_mut().zip(items).for_each(|(into, item)| merge(into, item));
        }
        (into, value) => *into = value,
    }
}

/// A node's cursor is its `__cursor`, or else its place. Cursors sort as the nodes do.
fn page(all: &[Value], arguments: &Value, size: usize) -> Value {
    let cursor = |n: usize| all[n]["__cursor"].as_str().map_or(format!("{n:09}"), str::to_owned);
    let is_in_range = |n: &usize| {
        arguments["after"].as_str().is_none_or(|after| *cursor(*n) > *after)
            && arguments["before"].as_str().is_none_or(|before| *cursor(*n) < *before)
    };
    let range: Vec<_> = (0..all.len()).filter(is_in_range).collect();
    let size = size.min(range.len());
    let shown =
        if arguments["last"].is_null() { &range[..size] } else { &range[range.len() - size..] };
    let page_info = json!({
        "hasNextPage": shown.last().is_some_and(|n| n + 1 < all.len()),
        "hasPreviousPage": shown.first().is_some_and(|n| *n > 0),
        "startCursor": shown.first().map(|n| cursor(*n)),
        "endCursor": shown.last().map(|n| cursor(*n)),
    });
    let nodes: Vec<_> = shown.iter().map(|n| &all[*n]).collect();
    json!({"nodes": nodes, "totalCount": all.len(), "pageInfo": page_info})
}
