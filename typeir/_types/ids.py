"""The numeric ids of types."""

import enum


@enum.unique
class TypeId(enum.IntEnum):
    """A type's id. Below 1000 the numbers are those of MindSpore 2.10, and none ever changes."""

    UNKNOWN = 0
    TYPE = 1
    ANY = 2
    OBJECT = 3
    TYPE_TYPE = 4
    PROBLEM = 5
    EXTERNAL = 6
    NONE = 7
    NULL = 8
    ELLIPSIS = 9
    NUMBER = 11
    STRING = 12
    LIST = 13
    TUPLE = 14
    SLICE = 15
    KEYWORD = 16
    TENSOR = 17
    ROW_TENSOR = 18
    COO_TENSOR = 19
    UNDETERMINED = 20
    CLASS = 21
    DICTIONARY = 22
    FUNCTION = 23
    J_TAGGED = 24
    SYMBOLIC_KEY = 25
    ENV_TYPE = 26
    REF_KEY = 27
    REF = 28
    BOOL = 30
    INT = 31
    INT8 = 32
    INT16 = 33
    INT32 = 34
    INT64 = 35
    UINT = 36
    UINT8 = 37
    UINT16 = 38
    UINT32 = 39
    UINT64 = 40
    FLOAT = 41
    FLOAT16 = 42
    FLOAT32 = 43
    FLOAT64 = 44
    BFLOAT16 = 45
    FLOAT8_E4M3FN = 46
    FLOAT8_E5M2 = 47
    COMPLEX = 50
    COMPLEX64 = 51
    COMPLEX128 = 52
    INT4 = 53
    GL_UINT = 54
    MONAD = 56
    U_MONAD = 57
    IO_MONAD = 58
    CSR_TENSOR = 60
    MAP_TENSOR = 62

    NEVER = 1000
    TYPE_VAR = 1001
    VECTOR = 1002
    BFLOAT = 1003
    WEAK_INT = 1004
    WEAK_FLOAT = 1005
    WEAK_COMPLEX = 1006
    INT2 = 1007
    UINT2 = 1008
    UINT4 = 1009
    FLOAT8_E3M4 = 1010
    FLOAT8_E4M3 = 1011
    FLOAT8_E4M3FNUZ = 1012
    FLOAT8_E4M3B11FNUZ = 1013
    FLOAT8_E5M2FNUZ = 1014
    FLOAT8_E8M0FNU = 1015
    FLOAT6_E2M3FN = 1016
    FLOAT6_E3M2FN = 1017
    FLOAT4_E2M1FN = 1018
    COMPLEX32 = 1019
