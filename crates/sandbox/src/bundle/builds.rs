//! The builds of QuickJS, which `scripts/build-quickjs` makes.

use std::sync::OnceLock;

use tickseal_sim::Fault;
use wasmtime::{Engine, Module};

/// Every build of QuickJS that this binary has, oldest first. A released one stays for ever, since
/// stored bundles name it.
pub const BUILDS: &[&str] = &["quickjs-1"];
/// The build under which a new bundle runs.
pub const CURRENT_BUILD: &str = BUILDS[BUILDS.len() - 1];

static FILES: [&[u8]; BUILDS.len()] = [include_bytes!("../../quickjs/builds/quickjs-1.wasm")];

/// Compiles each build once, when a bundle first needs it.
#[derive(Debug)]
pub(crate) struct Builds {
    engine: Result<Engine, Fault>,
    compiled: [OnceLock<Result<Module, Fault>>; BUILDS.len()],
}

impl Builds {
    pub(crate) fn new(engine: Result<Engine, Fault>) -> Self {
        Self { engine, compiled: Default::default() }
    }

    pub(crate) fn get(&self, build: &str) -> Result<Module, Fault> {
        let index = BUILDS.iter().position(|known| *known == build).ok_or_else(|| {
            Fault(format!(
                "it needs the build {build:?} of QuickJS, which only a newer tickseal has: upgrade"
            ))
        })?;
        let compile = || {
            Module::from_binary(self.engine.as_ref().map_err(Fault::clone)?, FILES[index])
                .map_err(|error| Fault(format!("QuickJS does not compile: {error:#}")))
        };
        self.compiled[index].get_or_init(compile).clone()
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::format::sha256;

    use super::*;

    #[test]
    fn no_build_has_changed() {
        assert_eq!(
            FILES.map(|file| sha256(file).to_string()),
            ["dfda52a25b245a27c1da7b188bf1f165cbd36f23c0b0e654d0c29629a2e1f839"],
            "stored bundles run under these: give a changed QuickJS a new name"
        );
    }
}
