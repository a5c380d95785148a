include(CMakePackageConfigHelpers)

install(TARGETS weir weir_jobs weir_engine weir_operators weir_io EXPORT weirTargets)

# The headers that programs include. The others need libraries that programs should not have to.
function(weir_install_headers folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.hpp")
  install(FILES ${ARGN} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weir/${folder})
endfunction()
weir_install_headers(engine batch buffer choices chunk columns dates demand error feed fields flow_node graph hints memory parallel
                     random scratch sketch snapshot source)
weir_install_headers(io input_path ledger open read_options socket state_file vertex_names writer)
weir_install_headers(io/arrow arrow_source c_interface)
weir_install_headers(jobs answer cluster job recipe)
weir_install_headers(operators analysis any_sketch migration)
weir_install_headers(operators/eigen eigen_options eigen_sketch eigenpairs whole_vectors)
weir_install_headers(operators/formula row_filter)
weir_install_headers(operators/generate generate)
weir_install_headers(operators/linalg threads which)
weir_install_headers(operators/pca components pca_sketch)
weir_install_headers(operators/rows linear_scores numbering preprocessing)
weir_install_headers(operators/svd svd_sketch triplets)
weir_install_headers(operators/regression fit regression_options regression_sketch)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
install(EXPORT weirTargets NAMESPACE weir:: DESTINATION ${config_folder})
write_basic_package_version_file(weirConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weirConfig.cmake cmake/WeirDependencies.cmake ${PROJECT_BINARY_DIR}/weirConfigVersion.cmake
        DESTINATION ${config_folder})
install(FILES LICENSE README.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The weir project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-pthread)
# What find_package(weir) looks for.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libboost-dev, libbz2-dev, libfmt-dev, libhwy-dev, libisal-dev, liblzma-dev, libopenblas-pthread-dev, libtbb-dev, libutf8proc-dev, libxxhash-dev, libzstd-dev, pkg-config"
)
include(CPack)
