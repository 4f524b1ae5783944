# Nearly all of a reply's time is spent in a few files, and nearly all of the build's in the rest.
# So only those are optimised, and the rest are joined, so that the compiler reads their headers once.

function(join target files_at_once)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(files ${target} SOURCES)
  list(TRANSFORM files PREPEND "${folder}/" REGEX "^[^/]")
  set_source_files_properties(${files} TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION OFF)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${files_at_once})
endfunction()

# apart(TARGET OPTION FILE...): compiles each of these files by itself, with that option.
function(apart target option)
  get_target_property(folder ${target} SOURCE_DIR)
  list(TRANSFORM ARGN PREPEND "${folder}/")
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target}
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS ${option})
endfunction()

function(spare_the_compiler)
  join(llama 60)
  join(llama-common 32)
  join(mtmd 100)
  join(server-context 100)
  join(llama-server-impl 100)

  target_compile_options(ggml-cpu PRIVATE -O3)
  apart(llama -Og llama-grammar.cpp llama-sampler.cpp)
  # These serve other precisions than 8 bits.
  apart(ggml-base -O0 ggml-quants.c)
  apart(ggml-cpu -O0 ggml-cpu/arch/x86/repack.cpp)

  # Joined, these take far longer than by themselves.
  apart(llama -O0 llama-model.cpp unicode.cpp unicode-data.cpp)
  # These clash with others when joined.
  apart(llama -O0 llama-kv-cache-dsv4.cpp models/deepseek4.cpp models/modern-bert.cpp)
  apart(llama-common -O0 chat.cpp json.cpp)
  apart(mtmd -O0 mtmd-helper.cpp mtmd-helper-gen.cpp mtmd-helper-video-ffmpeg.cpp)
endfunction()
cmake_language(DEFER CALL spare_the_compiler)
