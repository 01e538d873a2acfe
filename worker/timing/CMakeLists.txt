# Each folder here is a back end.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
if(NOT HAVE_CUDA)
    list(REMOVE_ITEM folders cuda)
endif()
reprise_library(timing . ${folders})

if(HAVE_CUDA)
    target_include_directories(timing SYSTEM PRIVATE ${CUDA_INCLUDES})
    target_compile_definitions(timing PRIVATE HAVE_CUDA CUPTI_FOLDER="${CUPTI_FOLDER}")

    # The PTX serves GPUs other than Hopper and Blackwell.
    function(embed_kernels name source)
        set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
        add_custom_command(
            OUTPUT ${fatbin}
            COMMAND ${NVCC} --fatbin -O3 -I${PROJECT_SOURCE_DIR} -MD -MF ${fatbin}.d
                    -gencode arch=compute_80,code=compute_80 -gencode arch=compute_90,code=sm_90
                    -gencode arch=compute_100,code=sm_100
                    -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            DEPENDS ${source}
            DEPFILE ${fatbin}.d
            VERBATIM)
        reprise_embed(timing ${name} ${fatbin})
    endfunction()
    embed_kernels(cuda_kernels cuda/kernels.cu)
    embed_kernels(sentinel_kernels cuda/sentinel_kernels.cu)
endif()

# These loops pass over billions of elements in mapped memory, whose bounds ASan does not know. The
# unit tests run their inline functions under the sanitizers.
set_source_files_properties(host/loops.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")

find_package(Threads REQUIRED)
target_link_libraries(timing PUBLIC common Threads::Threads ${CMAKE_DL_LIBS})
