//! Keeps `page/types.d.ts` the same as the Rust types of the questions and their answers.

use std::collections::BTreeMap;
use std::path::Path;

use ts_rs::{Config, TS, TypeVisitor};

use crate::protocol::{Answer, Request};

const HEADING: &str = "\
// Written from the Rust types by `UPDATE_TYPES=1 cargo test -p syncline-view --lib`. Do not edit.
// A time is a number of the timeline's units since `Overview.origin`, so that it stays exact in a double.
// A value that can pass 2^53 is a string of digits.
";

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && !self.by_name.contains_key(&T::ident(&self.config)) {
            let text = format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), text);
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_pages_types_are_those_of_the_server() {
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    all.visit::<Request>();
    all.visit::<Answer>();
    let text: String = [HEADING.to_owned()].into_iter().chain(all.by_name.into_values()).collect();
    let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("page/types.d.ts");
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "run this test again with UPDATE_TYPES=1");
}
