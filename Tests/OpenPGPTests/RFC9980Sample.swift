import Primitives
import TestSupport

@testable import OpenPGP

/// A test vector of RFC 9980, appendix A. Of a key it has only the secret and the fingerprint, which pins all the rest.
struct RFC9980Sample: Sendable, CustomStringConvertible {
    struct Key: Sendable {
        let algorithm: UInt8
        let fingerprint: String
        let secret: String

        func derived() throws -> SecretKey {
            let (algorithm, secret) = (PublicKeyAlgorithm(algorithm), SecretBytes(hex(secret)))
            let fields =
                try algorithm.kem?.publicFields(of: secret) ?? algorithm.signatureScheme?.publicFields(of: secret)
                ?? EdwardsCurve.ed25519.publicKey(seed: secret)
            let key = try PublicKey(
                version: fingerprint.count == 40 ? 4 : 6, created: Time(seconds: 1_735_689_600), algorithm: algorithm,
                fields: fields)
            return SecretKey(key, fields: secret)
        }
    }

    let description: String
    let primary: Key
    let subkey: Key
    /// "Testing\n", signed and encrypted, from the sample's third section.
    let message: String?

    static let all: [RFC9980Sample] = [
        RFC9980Sample(
            description: "A.2",
            primary: Key(
                algorithm: 27, fingerprint: "342e5db2de345215cb2c944f7102ffed3b9cf12d",
                secret: """
                    38cd64c28be9b03ff5a82f9c764835b76cd7b6929732a4459d4daa5ec497605b
                    """),
            subkey: Key(
                algorithm: 35, fingerprint: "e51dbfea51936988b5428fffa4f95f985ed61a51",
                secret: """
                    fc745286c7f2ba327528f1de1289237ac7066b453388f22b31ee6294a2db569459c8a7a01b708716bf69ae6408a74552
                    7e40e17ed2d3d9f949455df7f44ce41ba02d254ad08d4d6407f55b2c0579d5cb3a6691e9434ad77771797bc6250b562d
                    """),
            message: """
                wcPUA6T5X5he1hpRI8oKxrVQiCkB27ePKVHeA4pTYMKZA6u1l8syrP2+sEULDgvBGmH6+0mTw07VEh6J1i1+3ymnnTqLhkv3YqdBtiC8
                1+PL05YPCymPZaWf0ajq+4sMdnBfLJ3BPrsJw03sVHIBh+L3qolG0CliIzGKxIPz9F5RBSvDdSIwCNg9hnfZjpMukcmceYISpWjJR+Le
                AieyYOTZ+Qhx71jYQ2svfpwW+XAw03uMpZkvqkOJmYr8uUcai8x2j4G6EUXuu9NswSPPirCqU6OZVdpoHUZusFyRZz89V10fQr9hrnJO
                Gw0VtPGzSMEulSosvnvnK2BQ2ccJVNn0s/mk+fttQLpBBsKCH0UK8norIXt5ahxdj9sSwBTfq6cPlHz1o9OnFSuewFkapA4PuLxhf4YY
                8ZTsC9LUZLiMf8MrMza7gbtnEbBzW3bxy6QD6I+PneJl/8M5a7ECrlFuR2p3Kyt6MTiY+6sxJ1GOVhpNS24iO/LRxAUe8DRitFC46oEQ
                FByp98SIWt3JoJKHcjQzLKTjRWfYhZDiUnBkoM6nYaAZdItcFsBDG3IV1UstcmfcCugJyWi8V8XHVKdhWe3bWc1WrhieDCVpfSBD2NnR
                MGG+g90WtHcwhntfn/mwyR/GLG+gRc16I5hPm84lS34+/txx745yDXdTx/szZAqQw0VW47CwF17A3wdwcX1UDnUnf7/llFKqg8Zn/GXG
                IEreo5q/83Ib7dehm50APhtaKnQzoPbPPu21lw+8/3gisYxQbmrphEpU2KWWWrG5g8P3JG/D9wlHwDhhXPCdNFB7wthQbaDQ1WnN3WlV
                BEtWMOqLTIovjrxHbn5judqLYQQgZPbMguzj5JXrQM7wVu4o0edv967oI6ZRBg4yBtwlXWF3cgMvvAFfH8fXGXAtJw5Gz4/gxzan1q1J
                cOm6Akgp55J37LlPeXIKHiyXW/J8qEbk0XgSSa5VduPfnP7AzrLWtyT5B9lqPszmR7euLXvb+tCuNa/G/ldceJO86MKJVXYuYnk2qpuN
                WV1NPlCUH583LH2xgJ1YNk6U7ID4opcBMJuVM+MTA7cmLObEFdoa2TvJu5rpyrnqedHPNgE98P95kZJ/UtaIqJL+zzGkD5rip70DJPuQ
                6CkVwX1opTx2EKwi3c8H5QZtZUkLYeh8x/1LidZeLBdMLut1Lc7BmD0j0wU0PrwaSLsWAYmWL16/cY9xPwIqmC8nST8rH94QoBl5eFkm
                3HrDYjJZrNybk0RKP5oLKG8QoUO2kXyW9TfKNplK0YCfGTgKcTK6luDSM2cCdwlPdspwCRLPX7L7LZYaK8nEfAFD6Al8ZC45meBQgY4S
                uDlucygbFAHitrXLv4ukBDNRFxe+2dVzig5ryHZj97H5vp89aYH1W3ghGS/k57744ziY/ACTz8cRxVKgM1oTYjDsNKvmM2J6ij7vRxuM
                BvM/kO7g+0jD2hPVeWyIS1VKeT1LG7sRBd+GVQ9jHKpP/7YonXYUrOkpCdG/5YOX6Doo3VlVTRi00QmCt8716eEJLd7ivorFYFELY5eO
                EUcjmNLSwEgBr2kPm1Mkn8RS8mCNT188nXgTzZk7jZ1rurNkkqQM53xMaLmQImS+N20GPoa2RdHW+R/veP7LugLO7gozMi/zz9+kcd0Y
                wPahWnYsZ4uHg/zbgFMIH/iwQ04nv58gOLJfJafGarwotFvBIfl4Nd607lmVJTc0OjVhhisWL5WDIC82+DDu0yDLH/huzY4W7/ks3Hn/
                UpEwzq+A1/bY3MbQomew5hTI99z/IeulfiT8/0POofN3lvMvTzeGuMMsBiMFp2nbCEHrwWCN9uaE3eAbj3E0OtAMAIIfxypiV+bYm0IA
                58t7Ur3kMG1KZmcKG4DF5zrL1u5ArX/T7258Z7shYff7WtNUWfo=
                """),
        RFC9980Sample(
            description: "A.3",
            primary: Key(
                algorithm: 30, fingerprint: "a3e2e14b6a493ff930fb27321f125e9a6880338be9fb7da3ae065ea65793242f",
                secret: """
                    44a03bdc2351319534788a215cf0a45b49abcdc700166ed211ae09974e7846b4f0bec69e4fafce3ccbfdbe53ce8e63e1
                    a8a399f7c85615fd368695487363317c
                    """),
            subkey: Key(
                algorithm: 35, fingerprint: "7dae8fbce23022607167af72a002e774e0ca379a2d7ae072384e1e8fde3265e4",
                secret: """
                    daef302123549f1bb54990e8a68678525252f14526595174d11fbf14210c01ac2b8b3ff98c0bc74a7e7e9be3353fdf69
                    348d63bd941a09048f7788a00bdc8dfcbd4bc60ef0f3aac43e691c84df411ad6f08c85c9273abf0d5d7a74a7da6b3380
                    """),
            message: """
                wcPtBiEGfa6PvOIwImBxZ69yoALndODKN5oteuByOE4ej94yZeQju8Doo+46V6wC1g9iG7uEMNW9OM7k+TyEPdiJrTLpVgAYIWaBpyy8
                azzYN5VD5qRjy3D6TzIr/a7TZDwu87J0Az81FuTH4PzSTYRreQQRgfAeucSicrAWwjgWkBAhn9j1bUZm3lIiQUspdaf25KUsjRjz+zBw
                ZGDpecd7xgofTl85MthQCkxYbrbY8vPQulz4CtjNK15qKEdA7tEq2sGPHqQhMnRRcwq3+OwE7+SX9/rxhO2Du5ALWa0EfrPQf/fVXlRb
                aEmGb9XVtDCbTW4ni2dFdMoH5MPD55W4j/wQmtnNbWEsepUy44Cq7nzPBNDGDPuJeTsq6djgrbu7XHHfXkpJKF5P3xdE0U+iTDHO4hy0
                BoJL/UVPjdLgAGgOT9dbPVK9aTT1Y+1ps67mTzSKLPdRee/L7DP9yL9vffKzxOZ0PTUyKIMO6GOhKshZDR1gHgs338nCWRTfifHxkETV
                J++pjpPOCVPuvnQ7PWHedBnKKcUwtJzspCkUwnNzwRnW56x/Ex9plEpa3/RfqayZdHpw+SjAKiP0OIMrs+cbxs1SLey3zpv2ewcT5n4u
                orZmJ695PL80NONGhsB5BWQDXczfIaZU4uFeGWQMtZQUM75UplGqt1iNw6W5jpmrg/2fT4tgKpT3re67n+WPm+tfHPLM6PDWRxY7Obrk
                XebjMoGoKj0Q1kywO5M3Pf/hf+B5w9JLLP/27yCJteFeEV7aOfb4syoC3grq0BI315uh2lHg99WvdUbulYgAISb5GhSS2VfznM+mQxRl
                Jtc6u7tU5O4L3tPJwFVScSrbK4NVGsnHDvgq4isbAEw4a8qar57Fbmwy9JMAVCIvwf8VhWJHnyYxZBmaYqag/jjHjeThYpDeiZ1+8SBv
                o0PmXyUj0dOcicpREfEvG3rRwm78gyWUvTJuZTeMXmvKOqfUm5HAhsxjh6WqeDgXSMkMAVywjIqO3xIgzNPXvHvME979b1XYjAMEyJE6
                qN5ngO35nzeKPmM+q9GJnrdvM7oMcBwEeTT1sLKfiVUYCWXIp4SRZ90bip8jyJnY393QbcqvlH6VUWK4dNLNwMqHEyF78eGzNig7qIa4
                WkHJsnCyleDBRhoy9bFH3Mhf0ZY4ncV1dFlUGTFcQ1hZASAJNDLTE7lTOVRKV+DP2djtnKQQbr859WQ7q41n9b8loBd7XI0WfEdXS0Ss
                V9BDIRu+avBSgOAvIl1OiRk1NriqJVd/06SKT77I/laf2UEU9QZvML4A9k7kWH2BWq2+d3qsBNmyOWhHL/UlMKDTscoBWyuOhUbdBX1s
                fMHZSN7RiGGLtrouOxtp1YXHzw/JbsLyQcXXBXlC+6TyYYo5mroaDzl0qaPJY158CyymyE/Bqz4hEGTyWpAmfVl8v+fRjBwnuvQdsMIs
                ukljXx16SaMQ0h3NdnFJa4JUlKV1cCljtwOQ5By7yHmpyTtXlGOKg4cO/GtDICV73fjxWeHYERZi61DLKfSzvzfS9igP1F+AARSku3g8
                R1Jhz6ATnKTvB23B7+gfCSHS5OCUNZxSQpsSmR9K0usCCQIM22GDOpQxFnnhYpvW53zWdK7SIcFsRXUu0bGgJCJfdsJ23przdrmAWXaB
                vQyYZ25yB9cSclthr3jtWLJXDh0gVbIRBq+OskdaZ5zpoCYxzHimdZL9aEokm1b2rvSh4sstl6T/k4m86/2XQ/wqJPgWZqbWvfqX/fSu
                f0XU7iSz9Z1OUWHesb0F1azcmxgm/SDoAVNbP34CQSdex9cFDCqFCdb5pNjW2dK7MVslyiPpplOQvxKI7oujOB4VzDCfYGMrQf7XGMx6
                uQoT+vlD26pv+qYLnA3wwxMsO0G2WV0qR8PjTzSe3cV35Ri2m289N9iawUjWXo8TJD8kQqAJE9UlFKGTasdmAjrTlqFWL7vSQ9eu4VEW
                5D8TCX5r/EwNdknTrtVkzc3uCsZ+c0PbSMXpKm/SoJlECnzDFFeajmW/OidX8+YajQhH6WcvHFlwL3jtGww0iTZq9zAMGay33d7/3/B6
                ZoOkFJh8Bh/DfY296d9kNjXVVie4h7DsLZI6Qm3IRUp6RnlJlGSKw6rY+LhDsxyy0v/MlQdp6CyzCu8hCFplEYbSDvGcheGKy8SLEtIy
                T24YWrx2GCjhxdNS4Emj0BCk7U83isM83KqA1+/Jj9q+/6OncR/Za7M2sCQUxlBoAxdoBWVXg6rrQsuorKp3U+luXNpSvByoit+JO3ba
                DLidKDBNKw9y8JVRaQbQgi1GzAw5Uii9zsZDC5Lq1Yr5sL0/fuXIggy/stvRjTPkY100sYYS5ROBrWsog+OOPFdFaCPRexaZ44wprtui
                0lNZp0rUrviYoUsYbYfH7L8J7ZpClRlqLTJM6lkTbIaokgwDETZKXnlPYz5K2dXwKs2aQg19GkKVEV1VP4NQqV1Jo2VHwExckbYHeRSP
                eUDQqtZHVneSa55oI4ZHtV43y5kRi2FVXGE1gYC5Jjf2FfQ7e9raPnWrKLCplcGF8ufK9muVnoFdWn1cXRqJHtWGFX8JiKH4vTfu11k1
                559pNmHN8tsvy9bVA5slG0mGL/SwEODq0riDnI26oKrLXr5V+z6cyOQvB0pPzuhWmRB8Fgm+kl92hC7SCFVhoIAxWfjkBNjYTzmDh7wy
                //D2MHT7pjXDrhl26fDPCE/FkMgpyvX1eRkKAeYZKNbNI2dUf675UvzuHCOKCMSH72Ssqq8BP4RoUstw6Jw5HIbJB2+agYL03FAxX+1I
                Q96Zx9+SLgW4+E00sXkwiIbrzskBTjnm6sG6nQU1cu2nEdoIXfkFghGPP/zCloN00SJkWS2Md8iKtPIu3u1SnakTPZnReq7jm+YEIttb
                OOoTuqrTzzjh5At8HVkUjObI4LUZDMlssqp8Nh96Wp/pixU7qb0DRw3+hEqXlY1I3rtRu7oCDGduy3P1ctPmVKB9iiz4O7JPNTRCpmOa
                14I4dT3857HyvoVka2yf9AOwBYztZmYMjX48fAzPK1dX7HoAPT9RhuRb+JjN2XAb2hFf89RBxZmfWGHr+xypcL2nl7hj9BwZm5RUk5nz
                tumDdRf7AL5PsXTwpDcb6zJ4D4mjwnc3RdM2SH/TKtbNF3UW7KQj+5FAKCqjQC5fhT8eNYu/QTXeSHVxgHreOO+mq5Scx050wl4ejxlR
                g77VZGYLnZZLLkBr9POvYxK/1BzEEfxMF23U2kTEuyxYUdKlR0BMJd3TNKMj2afY5J3lE4n8yhXGdCcGCyvhA0GNpWXkVTXkUEr0IXay
                94gB2aUFQVoyrvivYdj8lZSeLKR3OK2MZ7cKkpvzC5WoguTZGELr6wKwHfEcXK7ut/9dCmd3/5x8ceGvGsLor+HrMwPCLxUVlMnCO+p7
                rCc/HWjAcMJJz2jHHIyl7CosXD75eDpHCP6ReSzEOl7Z1nx4ehp2ktIhiCCUuA5FfnyzWApmcN7pIFKQ5SKW+h9Fp3XypzX7y1vOXrma
                L8ejcanMTlpDdYP8GJBjCT3Ap1nmISTsdkFkeyvH+94MGcK3j5W6rHgrfw41z3fXNbvQFnmASd/UGHKUGCGdMb9pvK6pt6vcAZnmBfG/
                Rx9Dnol3Z+nrc9G65afkMLutayADe2jM/xNzRs6LtaONDFIYNELIUrtALOygpAlEUpoRH/Jkx+V5AY3D59HBnVtzQgRlKia7Uspw8E+t
                7k2ouds+FS9+nWK64pzExiWgdtfQZYpico3St0EjgUbwJz1gektLxKpDrRTe4LyKhcBl0GWvZfBL75GryVxbYZU0HDB2/N3TGY5cxTkQ
                A7bhh00WRyuAX1yqRzmAgnQOadKbBdsPAkFjleHTtWu7BKX4PA/9b1y71+qrpQUeE0YUB8Y87wE8THDFBDg6dhBEUp5Q9qMlwIGwAV5u
                0qtKnq23faxz5gKtshw7fjYnrnBVQel9shkOIPBasf+IBrgRZisasV/t+LgmsooKHjVjbPQNVUsrXuKQFyTBnEG6VzmfH3VGKKoNtVpx
                E7wXXLK8lynEGroYBRxbnqkmmXeDNS3y1uk/NLobm8hptTUrukN2UufDO7dS5p25sj9e3idrqnayppff+Fz9ReT4jtWqTGA7ZJShrrH1
                5+FlL8chxsDWIv3MqsD6C7gtFK63PPX+7tc50PwBoZp6PBa9k6z6SLE9NwYP34H6trNuDLt4qgJkacGXhtEwyy/CwJwNjXMdOTwGOphZ
                kl4eYAU6ALwItVPWW8jwwWiVmqdyVIFrmhd4877++QP3cW1qkt/upzD+L/mAMI2HJvPS9sVn1PG391w3MLryQqJJMZMnEhAeHnS1rMcr
                fPLupHCDC2GW32WbVKU+yA859eCv337dntuidHgFShfbvv5SVrJowQ38DwuEqfBHG98iheJ1CzbGVCmfyglkE8D3meR6nFPDxemrxKr7
                XEl0HCTuwpwNTKbMZPeItxFVxDgB2eCs6Jvt5lI8N7JNE5rhDCyfL/1MuTHZQFOSoj2wEjAKFm1MOjlCzkxqp9QcBSbPFxTKfWgfDnk5
                cvPHTBIvbfHJcpTA1+YbALeFRpglJOECp0fIaAevFE0iihnOoHbAY+q4IWGt/ywLwP3LmPXpI0rXgM82n/xeUOr4h4Ly9fZqkKdphSR+
                aUXprfbmvtK9yoSqdiyY1sTTmsrCMfAkDrQsG/OrIi7J9y6dIwhfOLqqO+SEuva7S9XuQwIbF7LzhoiSi/NmbhYc5gutPhqwEHFLEv0+
                fy/D0dSna2JVJmG92s8PdHU0oDQV78RSTrLDjkowCD/6VYICBJNHwVN/uV1AOAF2Rk15e2YUW8MMbEt4GdHqWPrqNq9try0mYy7LiRRr
                nji5S8gz8McTr3MTMYHqXSmN7FnbrJFqvXg5R44IQbjMsCXWazJR9FFmle/kZpElaMPPgXq7DwxI3r5JdZxEmUb21z1b6tFMs9Zhrv1u
                GmgkuJ9qHoNmyG4HsDCNLM41fO2Xl6mBDHMC/pYe+7r13Y+a7r0r5VxglwLne3pUljWpqvtVg36K0l7c5TnrSXYxErWkl3cqVyUWIy5A
                SVxrakYP3ad4Xzx5W7flRrCW2ijzo5KoRbi+wTQcOlGj9PHlZTlB+eD7BEdfBzAwksz+OD7kD4xFBDDEg5qTdepyV5dzT1huYJhvysjf
                Z7FQTJaYdE+9o8FSiw5jRhONcQZeZLVAm/cNHe0+TvJUD4c1l+YrewJFKaKikWS/rgXvjH3ZK1btE/w58wNi47SZFD2sRKQmL6U+u93E
                2ZcyZrQZvUaYIwCAkHxE0G7OwqVFu9UaYUKDZUAj4YmtAyTZQGVaqrNwmzgQ4KOoFsb1DQIKKQpgHS/mWmQ1No2GZ04RqTomlSyDSqOF
                iqcgE32C+kh35Xqfj0LtmBNm7mAR5J4pxK41KWZBGxwZDg7maH3xkOdnXelEPKONACf+tvYjoS9N9YDbD42y723pmYIiTRoE17APmjuZ
                mvBlZtNhG58IS45JqOTaN4djB12P0se2ZoXyGCTRJKVqXM34hiKaAHUDd05+6FDfZa8UeLxfyn+cQZLatJMCshUIGfIbe89zzvFLG7yI
                DrRGZFTQ1Z0+s+FCsz6s4dQwCBkFW5GgQ5x9HdEz4jWsje2RBh347G8q6Sd2LOy7YuF4hmiPkL6vTMFys8yNwE7yT09Tw95sgWK2RgL1
                C95oCiEyMOJyasS8y8yKlwRyJEc/xJk5mO7FcmV34zjzMJThPXIfL15JQAOHgsS1xcekmuMGiAPTW8lp270uzytaf8hbc1wVpMIiRc05
                OudPP1bbC6ze2lBBZZndi76OUYkI3BhGxUM8icDl1Dujp1t/rsO6bhxAB6QCc3sMaZYG/qwhzTo+PgIjbI2Ba66A/lWQIzA229mcDaxB
                06UizhWV9xRNygz1bJscccH8FW4l42aKYtYD/UbumdQNJbK1w6jG/Q6JQSF6F4Zh38SaoUCF/kkLTeIbuaKdgM0Y4SDs8NoRzqlztkLQ
                rFtJ8Zkr9y0gm8TwfARNbWJHJnBr5/4ECXZ86f1t82hKAyszKcsQz1b3+xEmfLJmcbkeKukHbhR6EOdaC7DXbTMXHC/MRxG27w3Rhoke
                5ufl9pqSzI4fHC0TX+vYol2nOxUbPlveLv5l+mg6E0uMs5YmG49xNZigvvczzytUOOH0tWFT7sQtroE5KfeaQRNBy7qxInMFPqMgczm2
                2QmtRJKST/OfskEssZFdc6kOMzN/iWNw+Evc2TxrQp53RfX4GWlJgVeBJudRMAWFzCVJ5Jx00hb3e35gvPXjpceuh0OM34HqutrnRQtl
                ISxQmw+nNwSj7q6pF8mJdGVz56Nj245gkO70G3lmNImXvWF1JsJnRTnUak/MpQwGKTcC2WrrqWhgq/WTs+8NCk5Vfa2P
                """),
        RFC9980Sample(
            description: "A.4",
            primary: Key(
                algorithm: 31, fingerprint: "0d7a8be1410cd68eed4845ab487b4b4cfaecd8ebad1a1166a84230499200ee20",
                secret: """
                    1e5ff5d8fceb33e0df19b522b58ddc18ddd702747af280f0978193dd9ab70973ba0ae7f9d1afe5f4fb0ead6ce2b1d386
                    f12bce1c7d50aa2dd5acf991e95957882af6196e33bb4e38d1042171289ff763f7764e321793f17fdc
                    """),
            subkey: Key(
                algorithm: 36, fingerprint: "65090e147a8116ab7f62ab4ec7aae59d9e6532feb2af230c73cdc869fbc60c8f",
                secret: """
                    3da014e174cb417aaa5e00d73d36ff75b399f6586306c1d055af0ee1b03134ed336c1b172e50f8e8b379ec2a6287ae5c
                    e9af7d604cb1c843ec2014a6a29bb5f6624ff1bccef14cd1372244c698b688269c160414ec75089b3ab9cd9a22632a09
                    c45e4778998c8f8b835396700cbfa4f4067fdb3c96cf02b7
                    """),
            message: """
                wcXlBiEGZQkOFHqBFqt/YqtOx6rlnZ5lMv6yryMMc83IafvGDI8k+1L82B20zVhAoM7SlT0Fw2YTo01uIa3PkDiMXQyEG8jMcy3dqaNx
                aPBL02xqO7/IXtL6mRUVUM/jzblVH4wSEvdx/V8Qm4xa2V0cgCHrJtA/AULernGMcQA2Oyci5Tbp0KY55rh5+DeevpLTNI/XHuosvvys
                qYI35i8XygtAJ7xpd63IA7ZyOy5xNN3nL1QP0/TmKpoCWmvqcet8Mad/Mfybbf2MMtKf9q0IDxy1LoREscUakF60djHt+PIUcUO64or6
                rzQv4q9pzC/YlGwr4CrBBFdQ2fAMATU9GUawp+zJ1OdjB3efwwtmuxB5EVadgzWa0YyCBEnssJIcitRlKRRTq5kUH1HfFwJ5nRzkFPWo
                pn+oAhujCg9OOyzTeRBgSSs2apZ/3QF+k6V7IOr8H5MAcL392PRyHrw7Ou1HU0xfCU1YKJdXr49Z9eaz1wRD8RhsMfDlnUi0YFAVTTaO
                uIWvzjk0ZKkyzVzjNfqTEl0lc13UMdgDDw3BMSEpgM4+Lrmx6b9/XzLI/dCb4GhRwktGmIIVX0n3Y6X+Wi+68BvM4b2N4Y4SyyC3z5dl
                74MyP39VvvdM+Cit/TKrQFhbcv1sPXtFLIU9PJBbR/9h18BSaycQD/RRnCpcRbQNRkVjM7FZaZiR9iF/6xgsM1L8SX0MZFFk4j6FDbQR
                C80obtmSbnPm2o5OQ2M5v37GbiNAPgl0BmSSugClVApBVLcdCHpV1pIwIMMmBGtNIsB3N9uny9YZqghosWSjuyHySU6O8FIevUv4yI5T
                tVl62wPwLX5yz1L/OAKBO66tKjF4yE7OyVqtIe2LWXNolK8Xs0j0mbSxVGJIgnGuRijHuhwtgfO2ZHE1seAeZz/o01QJC3QDDMWdE3/G
                DDdMjlGZsJwxf1dAPdN5gAgPcqZhQPvRX5Bua1tUQAyn8ZsOqqe0vyEYWyOG9ROP1dLgjCqYcYpNzVrNWOXEdZ6V8Liei2plfCYpFIIV
                bVAhDM8Jf8e7ZXXWy4ZQ/zVRA6eSlETUya6VsCwvFPW3xmg+CRP6g80DGiNUSyBxopir6QrJSU7LyDo27TsonbzUdHtif8diWDONs6kH
                kamz/Yx8uEFd1YnUwBuqRADScWjdlKzOUH6yIsydAxIgwdCUCqX97BHkc4rHLXjkrTfdym7V8Uorxq24SZ4nMkIS7wBpuMQPzVfaUSCu
                Em7d9cSI/Z6GRHIOyT9MUvqU2U9obsb/mAY6pBAd5VjOaVHSQNXRVQX5AiqoehyCeceCc41IhORkCyqv7eZE1nzFV5m72FHL7PB0u2ZD
                szoYt9D+A/AVnGCqrkFuZ4CJ5NY0n/3UWi9CKAftmeQ5X1PLJK9esFxGKge7yIuUf3c4tEtwEen4ReFKUebOtYGO1Nr3ZVziKxK03dDJ
                19D3RVSIa/Vz4rjT2nPmSJ1eaD3aBeAlOC8iASeZFZ8Sf++lTC3Vh2Zahfw0EFSlPP0BRCHRHvjZOtN/8Rkhit5KvS0JT57dsFW9h7zg
                TLoqMqMTP2k5d+rb8w+Z3962Af32cl0IMVLkx0dSypwWSe79qbKMFVfN20ct/KwlVY4aPQ0siMRDcffiGRgeHvMjDbNgaoDxEHE3zLcJ
                /aIRERZtOg3Yv5GGUd2+8vksdhD2EjwkH2mrKrbdlc8q00WbvjhjcIH8TanxuPYnrtnrNDldFJRkIYnnFbuJB/f/J9kYIq5p1QoVtF2E
                BkuXOlaVkoy1J2JdXmCGEoSdu5AGhkddwZp30YE7vU1KK6y99dwijhR5N1kskd0OKHi2fCbds4UkGnlv8R+ebgztFHZMWxNtQ/ABmZpf
                2OazX6/cIjM0v2SkEVRtgg23++B5ly4EbxQMX10jAjNFshg4LwtBDoLvux93S/jy3yXAQjoktNMeGMM1xowTeGORWt1dseNdoKgyMPOK
                H+YGrPsAul/p/+GA48GABiRCsmjgv2c/RN64vlCaqfcdUgvxCq647fanfHti+7ZXzhupE27TrCQAG2dWeVzVqWaxLjRmvqzMjoTxojIY
                G9Few8do9GmeJotBjRiMhyIlhAAookz7MKh9GYSvs2amhNxHuGcWTWqF4PK2sJY0eqWNsacpMJY+L6iZs18ojJtPQs1/bOutBSKesQbm
                1Cf/i3wUFS2EJNO+gyD/LbZgsroaPhz0bSj2krr5pbCTb6cHkW/o+XVbmyPws8XqAzi9VAlN9X6lRWYq6GV+7pTL0uwCCQIMgygcPeut
                Dpq847LNkkSl0QJo28FjRuzuCK/BM8DlFTqbnfKUyKMqzzhjwLw8FNt0yI9c+YlGp1Jn5r7UAgMKGBgzvWxebc0W2BACXS9tJRrEmeoc
                dg/Y1oT0b2UcLXBgVkPMJg11E3Bs0bmgL2khCPxv3thnS9NFSLKSixeHmIUI2I5JA0S4+6cgLiLZ93JUa8/ccZJd5ewlwRHGpsMZYLa4
                TF2a3tkbOZ8QwE6stvvBPIXjEVb07nGrC6DXiSuJeedbL5pZYABCxzFdq0gP8SD8IJTPjdIHstayFJNMfyFxyR/JQlfbegvdHq4cx8KE
                H0GIMvOnwWgTtqhEyx/m4BgbSsFfGJLCyAVpOiHG5cnrJ7/gz45D6pqMQcHHG83x3Ty9icr7GxartXXQ+RU/F0FBMmPdYCCUczx634st
                AzRmA2YyNWovoomDE1bpwjUVg076JFE8CmGF44a1EUBVx0WPusteBjamVStvSCOq2M9eFv2IS7LcCRwIFzPURDBEKdkMg60owgvB4ItO
                mKpkm6WMQnKuPOXSdsroJq6BnuOXr7KA6mw7yXBYOwNxmxPe0zDUlPDi1Qi37f5FAyxuDK4DkynqXms3pJEpqrESxOWGI0Gnlbmdddyq
                tmjCjbk1DUvqIAIRrW/1drSJnji8s5RNmWvge0BV9bVsVu/PtaF00bWT411D2B1rSW1weQVpUa1LHj+tIpGvloJlq6bvStdy0htvJd1l
                QiMGoqssNb5RpJE0b7B6ZMzC4xzbf6P8Eb1yDnLGwATUXw8G0qcTYjBuQdL4tEX8aq/WPsgbXleJnuXbfz/h9m4En9gWqk1A6/KzYyUo
                p9wXYndT6o1FFrY9xIrlkvv3cAK0eVCqZ2TvFid9p36PE82qtCxTNod7tpmS5Zgbt5m1FXuCPkuK51xXGtDDmtgoB6V36Bu9jg/Ld7Zj
                a+Jtm6HgZWr10jbFw6arSMtuuKziPYcZrJFMjJ1pvB5JI0FysWFThycVWxjQLiQtTgfhivElgiX34OOrA1u+tQuNiBYJN9DObBRfJ+Tg
                XII7sV1YpA9P7vGFkZC+7J7EyVON9V+y7dh7Ab9IGC91H0utqx+XXoARqx/UzQo6Vm/bkJOK4xVkt1Sk9mV8bI1nD+NtHvfTwVyQAKBh
                44iUbzS5ggC+hnWCXZgidr5WfQ+1ck18dCvriUnYD4JnphVcwtxKMK99Mp0Xkh6iRXDHxvI5GLZp+aWVpdUp4ivhKt4alr7p4VgAOFOQ
                xrx/w9WcQBgHt/Iwofr3vlhG4r8Pe/zTNcrzhSkcMdLNiyTTPK/JCIGBFeoyvQYMjXfQQM64exe1MRgSG91XJo42zP5klfC+VK8bOUCT
                8JOQ8uJK0K01gHj5HJoL1Skt9h7cFwDNSAxp90RrL3CwTxDXGZH5EmEu/JsHYV8ZJTGex64ljHLxNtFmHRrwmNkShWio4nYFuZBwbzr4
                BTjRZyX9mpWhSeVIDp2SV/lv1tewI/akVFnmVB3kwmvnTp2I3V24c4QoARI2NAPEdSG9Z98qm3PWFbA334jlCNLwFc5hEQTha+i12bNp
                1uXj28m9+dD7bIiZ2tWmNhH42vXJwpT0EVAX8NcxvDtCivOpzIfnoiB4ggZpFFwrkx1uQd1LR38/pSqvl1/JGIYW1Y8uTN0TmV2RY8z7
                W6iJfBx1OYNKzB8r49IcYdc04aooVguj38TMUQWcNAavIyO6gWsxRa0dsdlfU+wH/pwirT7mdyHs0amy2rHn2NrAO5iTSs06Oo9GfxTf
                0LGWo3gU2jjG25jIEQd9DswIQJy3Aw/dcQJv4ae/jeLqHqYhlKx+k7FV5NfKACmN9KvSnjuQERkhOXlxnB/YfftslWZ/0Tt8rvJhFaRZ
                pzUnOfsBGEzFnQIA1N2vePflXAa5TtkBB2DxjcUlYYQTVWL5zIBbMefVG/Ofbd1uV6L9QFVg48zGyvgCgKvYQhdq8MTfEQqD7otCisB9
                tfdO20wM5BB9FloP/ODPEACuEl4wbsJ6ZpuGFGTCdjgLOgrFoezdwCIPLrbmzipkLnA2Io/gEf3PMitv7Ka8R0QQjmaWclCsfhEyKF0T
                7VT9w5KrcezYdBiwCcnhnQBPb2BxJ5EkafkXVPcHF1vO9GaUOgQcCfjZQ4sHV7r1+zOwohc5JRM/ujmV/wP4CNuj7HuWyyvaPguGjzWV
                bbmSgiN/fsxxAYnipliS3OI/tXdcMbFD8B7zFZCUt/w+fCul7Wey52iLF9xMsM/PmSPwzh2nTj39/YNlEtUBXA4BQzz9Gzvl0IeHbBGU
                j2ub8goTmzkEdu8HpsXg2Yo+WHAewRjBhBp0QcxzA77qFGntOWUBa5DaKOJlG90fzLDqAN9B8PM2lfixFtON3loiSgIarK6qyFf2oEnp
                4ZXk1aIM53OHL6lPAHFDCQA5/CvBFp7aIEiNwcjuFaRolOG6/3ORvY884dcH4MauqCAEv7lB8cTb02ZR4k6fE92RvNV7Do3M7LjVfbFE
                SdHweGLhv2rFQuldfepXT/g1Fj8xCQHb76nWmp+YoX1ap1650M2hlQo8yvKB39uK9V6XioPBpBsdRI39O70kvydCXMJhXBDG8TFBHkKM
                DOtEjCpkxy95cIz+HRWfbQfAUbeL+VWprmKeEnlZHhd4Ff/XBqIeqwMB5VqecqjqdBmF/1v1N3oK4bFhY43rdYyBXO4JuabsTL0WTjF8
                yHIvL+8QUQb2gLOda1LWt5l7SThfg6QYEZqOYx/GTKyAH1rwei43G0auVucRP0ATHfras9HzkeMCgQ3fV+uW7T1R58DboL7Ii0QbJccP
                bXV6yh7gYUyhyMonpEFXmRpcgwyhDzmdKefvOpeGXecLtOQKB/WHE1Ba7+viXxBO357KC6TY2UNeQ+6KjBeDh/7V39HFC1uFU1jP9hwn
                0igOKW5xXtvCoAKtAHmUAkHW60McgOMOC016LzmaFthEHugRHXAv2StNq1HksBhbFKpuMD3Iz0PX639PdC+cH9jAXtvk9YQdeUvOmYua
                KT6BV0xXO5O5KIYw+7eIKqxJPLDQWis9oGlVhyHJB5NKkDaEbuH5SogqltNdVzVUA9k/HoxE2pqa662ycQ6B9J3FFxsBrJO/jsEEDY3W
                ERtu2cjUGEZz9+J/2zCtbLW3QdZMgqjkkiQI1aFuSlHEVwzXywxmKZ8DdjPA7ZZnYHIIXQbLQ3O++wOqYbNZnI3yYkRot+oHBisENs+Q
                0JC2jgntrXs5ugu7eOzd9c7/GmOa2nvZGg+AX67/6oeUZHl5ZYertL/0hoSQgmWj2EIupeFNacm8QRVWuxLuw3lmegGI5evGkVxb9sJT
                oDdcbB3AP2rzEw/fx8N++ZT0+reHLldSLwJuzIGIduznfV7YWcKuROxdGGl6XpdXCt8yqJ4ZIIJayntPrsKPl/4zqYfwS3BpNwwSdQm2
                EsOhZ/j3+Xo+T7PQHcRbG6+GDWcVDw6xFOxyPFkHVG0bA+2PAw7SYlAlPNaZHrmn2Db39addYVEmCcnvJPiwTxBOzL3/822UDvu5oL3b
                XPi6RD66Z2/UPPdqb6Q+um1DYx2awKtVRD1shW2BGfNMbWpu/V501l7gTr046DzYr637uq+hPodqSwGJyPP/kM2XlVXOjzKvvQYtdTPm
                F66MuTjyNwQGK7BnedPupp+dhaW8fZcdomYry7uetpRKEwaeY8FRU6iQU/nfFlsn2BPIlzaAyGI++XxA9ljWmn4jYD5VP/exoocf/MYr
                BpQflEqgiXXe4AmBe5zzx752siJi+9B4XuOIu9j3p8+k3J4FdhZOGJzVlPw9nGmY6C72doTdSIxwqcg02z+SKQrP76zu6XugRgKGUo9Y
                i/EgtzXy7MjtcFWLB2j9CKy7pBMUWaU4q4vttWlVgJVOK7BFJASwxoZKBMB62rrDVY19l3+zeTZuT87R2xrXTzfFpMeLKwqA+Dv0m7PA
                VSwq3FeViqhjBJpxTVCfDXlK2hcMDZiRDrJWbBA+6I7ZwIljmGTvOrgIpCUcKqadnPEUReTqXBGiaXbJTMhbOuB3QT6SfsSPgoSAUbaC
                4z7NbGj8sNbS7bQ+IWup3Hu+C7Cm2Qq4KQu8I9+Y6v6hgh3m+6zXsAe4X3e2lJ12Usd0Ut1FSAqwxQhgt4dXa04KIPI7GtXjlvUcIKQS
                9oD1Zwd/rjshq9xctcuvZKEgxSDmjAZJEsyvQk9EW4lhNVmGL5EqKvuOW1rDtGppeADqdlwfZX6+PN1FuaLAtV+1xjaIRW0YFcmEd2kY
                gwo/cKdC+BzIW7UHye5+WjUdSLUBMF6g8uxU8+Vyc9izuxZT7WYQoBoun7INgkwS/GBMbH2JlEli8+bpM9XD3lfOFluVqQEojbTFXSt7
                6HG1tI7IDmBdqlTrqjFqW9LE2SyYzZ0Y5UmdGu2x62tdTu3WaYoLfIN/6M6zzAfnikJohGx5L+hVX2H120a0Ym1HNaDEF6du6T+I6xhy
                KCLIlTZYUi1ZTDJz8IP3mlNHd7tWODmsdTKGfoDxH6cAUEGqRMXq5fyxHDleQMXagVUpQOHZ59EiM971F4UyJH5YAQdQhfqlRt8eaZhd
                LawXJAvamG4UiewE4Ni2Tiz51di3X+ZQVKEfHOEJxCsOB88XD87VWfNggHNyNgqLoeALky+2TLsh0aAGRB71+zsdEKW5edCEBqYDCnn+
                fBcfKfdK9bUIXuaXoAOQMtgaLVb4nKVrKCwnTq0f/wokvUb0G9wgNKN7Qtsu3ylIy5eFYZ93zdjlqdDFcPsIM6Ga6hSTiK3aMQ6AvUpG
                kQrJidy4GVwsULLEHpHisVJEmyz73SQ4JiEy0m74F3XTydRzK1BcvGTSljJ64XlYtZgCNwIol4VfxAOT0lZkBcKDIuS8O+M9vIIona4w
                1kqGtGK8CuwCkIDJWB5wtaLrBp9U+B+pttZMzo2XMpsX9/p4sjH/FRhwULn9a6jzE8t0KczAfb58sUd/Zuhk2JVgIWaygOFpuiqDWdX6
                K+FRbLBNgIstA4bvxrXdH7Rb/saIsGT25bL65cv1F0cCEEQedj3zD/U9Dgrnl+0t+kNhCc1FY773/oHlGyhKYO1KCFeEcBM+IHRAZGMN
                vLl+e+ePcaBqBdI2VPsi6B2NNN/NCyAhmB0mVIVuYpTvy5fnrpGMMkoYDNnzq1Eolq+9kkjBIcJvQ4ce16OtCm4rpYsP79m3FEKeSObZ
                xdLznE/9Yki7HDghqD3WMojLUbZRgxNAA+aL+CBQWFgSy+efrhXyRmoGKIBNTBvm37g8rOO0ATAq0NJn2+w1p1WJ322DprEkzQMdlx0F
                lCxm+rAmnCV/OgP/pWOdatNeHkTTuiqbg1j/yl6gnL1SG1db+Ko7aZJwPAQhSxzq1SnbjkDOOXO5VEkkIF/Vz9E6ZMmYoPslK9ef4Q7x
                hG8+9lMnj+gczERryybDiaHxcoP/FKUzEs9G93Uewt9OBtlpzKS1dmjqII0Qr17yTqSPzor1ntWQXKQna0s/ppNA8B4co9aMgtkEUIjP
                4dop2VnyTEbzYgL1bLPqoMHjqVPGsRg5J5hj+Y0w+zUIfooNvNFXw3Qix6Zh8IKiKBLiKeL/h8AFQQak1htMHvC9Xen+mlfVT4p6pPw6
                0y5eV3qVt/bAaIp2tHjjga6JpBLl3A6TpE5tNfApgVc27sO/A0EjkMYxC4iekaOOzkLhdc7hdlYFhQOX+Fc7+4GqEnW0Kuz7LgXt75pZ
                a6doh9RZh1Laic+ayl4JZGT0IbRSPLQn92AHS7HD5YAsJrwnev2L2N1z3xQNGoIvCBw7GXt5oMe1FLLbykhoOli4Oco0aOgMZm9JVP4R
                VHCoxWcMdz07a5cPmwis3HBoIakO3z/uXE4W1zvCtoLaeAt6BhFbGJsMjRK/RbknVphwLTKBZWf1fw0Q6jABLkDxsZe/ixevCiU4Xidt
                QlWzcm3eZQyi6FBXG8ozEscx4xleXKL1arfMQdmgRndrBzSIqzm4f89faqCUmpLGIHwg0K5IZvgKA22lwhxEMbF4hM6AcpL6VVGT/U8a
                8soOb+nd2FzhTTa54AK6XinWXzit/OVOaCOd93e3imsjnoooaxmpDHOTPt7vtP14guiiqDoGTxk0XAP422bL//GSyV2y1VPWAkn6W1xL
                t9PUnkQc4Y5rlHQHLVGjTpJQ6LKPB4B48c2bK9IBdw0mthZyTtKLFtaiTq70si7TrwEyWqAv9XonjE56mX7joAyv90RpJVuqikkvNaW3
                RNeLcVDvaVg69p8h+nUkC6HFktJw6vVg06xPGWb/dKNDHvDvXGYbHFYosZVIIxvSJLyodIhA/1/qnIw3yIpcoj+ajKSDRgB5LsACnv7t
                bNTnk+FNuAk2ky4ULBquYvDAfKlP/ctTuvXKxFGOLfjs2SWHM7oE6uT5ZRjFcTuFGCh4Keto8NY8lm3CNRlbowG/Zb7BRtGVMp1QyH+o
                NWWhQnX4qa4UWxLt1fVhBd4ydsf952sd2+UvVpojaPMtH60a/oArv8EF7qSGtJ9SCeO4we+pgVyCnVG/HgdidKjkpuWl5kFerevN2ps8
                CB6HdPS3pu3cbIUYFB1kq/bGzN8jRGW4el09C3J8u16sJAdEKiI3CyGDLovztLij3S1Fa8xhCzAwSQY5ap+3MveW3ZZfRkQUmHasLfsb
                UqR6o+KyYzBdMrq7r9dO/yldgvycbQA=
                """),
        RFC9980Sample(
            description: "A.5",
            primary: Key(
                algorithm: 32, fingerprint: "eed4d13fc36c78e48276a93233339c4dd230fd5f6f5c5b82c63d5c0b5e361d92",
                secret: """
                    bf4cb70066e1856e697ba3ce84cc91f1576fd7f9c7836c3a9af0cc5c79e0fadd40f0cd1cd872cc9d8f3f0d1e934016d1
                    bcb6c9e969cbb1f15b4385ea7dcd86ba
                    """),
            subkey: Key(
                algorithm: 35, fingerprint: "3e8745a4bb488779e0f32480fa23f8d0bfd8c2f49d7f74e957e1c2ffc2ef4bfc",
                secret: """
                    794c0eba19e74d5ac945a9af20cf4e92da317e306058a9e1de8a10d2cb49e0bfa5f5b8b8a46b4dbf6fd58edec9d27ee2
                    2e36db42d48b89fad452740d956359274c1b2b32f262c1b05120c141be6e96b04322dd2b9600d248e8c07d35729fc119
                    """),
            message: nil),
    ]
}
