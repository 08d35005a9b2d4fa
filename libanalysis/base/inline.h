/* For a function whose speed depends on being compiled with its caller's constants. */
#ifndef PA_BASE_INLINE_H
#define PA_BASE_INLINE_H

#ifdef __GNUC__
#define PA_ALWAYS_INLINE static inline __attribute__((always_inline))
#else
#define PA_ALWAYS_INLINE static inline
#endif

#endif
