//! The suite on Flex.

burn_complex_tests::testgen_all!(burn::backend::Flex);
burn_complex_tests::testgen_f64!(burn::backend::Flex);
burn_complex_tests::testgen_half!(burn::backend::Flex);
burn_complex_tests::testgen_ieee!(burn::backend::Flex);
