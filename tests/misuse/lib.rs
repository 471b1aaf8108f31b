//! `src/gpu` on its own, less its windows, which also shows that it needs nothing of the application.
//! Only trybuild compiles it here.

#[cfg(trybuild)]
#[path = "../../src/gpu/mod.rs"]
pub mod gpu;

/// After a change to a case or to the compiler, `TRYBUILD=overwrite` writes the expected errors again.
#[test]
fn each_mistake_gets_its_own_error_from_the_compiler() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
